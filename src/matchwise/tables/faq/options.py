def FAQOptions(*options): return options  # fmt: skip  # FORWARD
