# `make demo`. A few hundred pairs need a higher rate and more epochs than the defaults.
train_file: src/matchwise/samples/en/train.csv
validation_file: src/matchwise/samples/en/dev.csv
learning_rate: 1e-4
num_train_epochs: 4
save_only_model: true
# The demo does not search.
search_embedder: none
