# `make demo`. One epoch is enough to continue from the ready model.
model_name_or_path: ready-en
train_file: src/matchwise/samples/en/train.csv
validation_file: src/matchwise/samples/en/dev.csv
num_train_epochs: 1
view_interval: 3
save_strategy: "no"
# The demo does not search.
search_embedder: none
