# `make demo`. A few hundred pairs need a higher rate and more epochs than the defaults.
train_file: src/matchwise/data/samples/en/train.csv
validation_file: src/matchwise/data/samples/en/dev.csv
learning_rate: 1e-4
num_train_epochs: 4
save_only_model: true
# A hundred dev pairs cannot vouch for the default of 0.9, and the demo does not search.
target_precision: 0.6
search_embedder: none
