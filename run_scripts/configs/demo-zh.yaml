# `make demo-zh`. The sample's own lexicon stands in for HowNet.
# The default encoder needs several times the time and the memory. ready-zh has downloaded this one.
model_name_or_path: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
train_file: src/matchwise/samples/zh/train.csv
validation_file: src/matchwise/samples/zh/dev.csv
lexicon: src/matchwise/samples/zh/lexicon.txt
num_train_epochs: 1
save_strategy: "no"
# The demo does not search.
search_embedder: none
