# `make demo-zh`. The sample's own lexicon stands in for HowNet.
train_file: src/matchwise/data/samples/zh/train.csv
validation_file: src/matchwise/data/samples/zh/dev.csv
lexicon: src/matchwise/data/samples/zh/lexicon.txt
num_train_epochs: 3
save_only_model: true
# A hundred dev pairs cannot vouch for the default of 0.9, and the demo does not search.
target_precision: 0.6
search_embedder: none
