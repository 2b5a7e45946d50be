PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
PYTEST := OMP_NUM_THREADS=1 $(BIN)/python -m pytest

.PHONY: demo demo-zh reproduce test test-slow test-deepspeed lint install

install: $(INSTALLED)

$(INSTALLED): pyproject.toml setup.cfg constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: $(INSTALLED)
	@$(BIN)/python run_scripts/demo.py en

demo-zh: $(INSTALLED)
	@$(BIN)/python run_scripts/demo.py zh

reproduce: $(INSTALLED)
	@$(BIN)/python benchmarks/reproduce.py $(FLAGS)

test: $(INSTALLED)
	$(PYTEST) --numprocesses 2 -m "not slow and not deepspeed"

# A checkpoint's own code is tested on this, with the libraries whose installed versions are too new for it.
$(VENV)/oldest-transformers: | $(INSTALLED)
	$(BIN)/python -m pip install --quiet --no-deps --no-compile --target $@ \
		transformers==5.0.0 huggingface-hub==1.33.0 tokenizers==0.22.2 httpx==0.29.0 httpcore==1.0.9

test-slow: $(INSTALLED) $(VENV)/oldest-transformers
	$(PYTEST) --numprocesses 2 -m slow

$(VENV)/.deepspeed: $(INSTALLED)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[deepspeed]"
	touch $@

test-deepspeed: $(VENV)/.deepspeed
	$(PYTEST) -m deepspeed

# mypy and import-linter cannot see through the package_dir mapping in setup.cfg, so they check an installed copy.
lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/lib build/types
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --target build/types .
	PYTHONPATH=build/types $(BIN)/lint-imports --no-cache
	$(BIN)/mypy build/types/matchwise
