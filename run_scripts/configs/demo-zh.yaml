# `make demo-zh`. The sample's own lexicon stands in for HowNet.
train_file: src/matchwise/data/samples/zh/train.csv
validation_file: src/matchwise/data/samples/zh/dev.csv
lexicon: src/matchwise/data/samples/zh/lexicon.txt
num_train_epochs: 3
save_only_model: true
# The demo does not search.
search_embedder: none
