# `make demo-zh`. It starts from the default encoder, which ready-zh has downloaded. An adapter keeps the memory low.
train_file: src/matchwise/samples/zh/train.csv
validation_file: src/matchwise/samples/zh/dev.csv
# The sample's own lexicon stands in for HowNet.
lexicon: src/matchwise/samples/zh/lexicon.txt
lora_rank: 16
learning_rate: 5e-4
num_train_epochs: 1
save_strategy: "no"
# The demo does not search.
search_embedder: none
