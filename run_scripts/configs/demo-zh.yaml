train_file: src/matchwise/data/samples/zh/train.csv
validation_file: src/matchwise/data/samples/zh/dev.csv
