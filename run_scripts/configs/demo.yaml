# `make demo`. A few hundred pairs need a higher rate than the default.
train_file: src/matchwise/samples/en/train.csv
validation_file: src/matchwise/samples/en/dev.csv
learning_rate: 1e-4
num_train_epochs: 2
view_interval: 2
save_strategy: "no"
# The demo does not search.
search_embedder: none
