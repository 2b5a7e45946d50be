train_file: src/matchwise/data/samples/en/train.csv
validation_file: src/matchwise/data/samples/en/dev.csv
