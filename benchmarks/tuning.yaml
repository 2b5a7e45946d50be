# Short runs that settle defaults, in the form of experiments.yaml. Every file that they score is a part of dev which no
# experiment tests on. Run them with
#   python benchmarks/run_experiments.py --plan benchmarks/tuning.yaml --records benchmarks/results/tuning --bf16
data:
  bq2k:
    {title: "BQ, first 2,400", train_file: bq/train.csv, max_train_samples: 2400,
     validation_file: "bq/dev.csv[0:500]", test_file: "bq/dev.csv[2000:6000]",
     per_device_train_batch_size: 32, num_train_epochs: 2}
  qqp4k:
    {title: "QQP, first 4,000", train_file: qqp/train.csv, max_train_samples: 4000,
     validation_file: "qqp/dev.tsv[4000:5000]", test_file: "qqp/dev.tsv[0:4000]",
     per_device_train_batch_size: 32, num_train_epochs: 5, learning_rate: 1.0e-4}

encoders:
  minilm: {title: all-MiniLM-L6-v2, model_name_or_path: sentence-transformers/all-MiniLM-L6-v2}
  multi:
    {title: paraphrase-multilingual-MiniLM-L12-v2,
     model_name_or_path: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2}

arms:
  plain: {title: Plain, method: dcmatch, ds_weight: 0, dc_weight: 0}
  dcmatch: {title: DC-Match, method: dcmatch, ds_weight: 0.01, dc_weight: 0.1}
  dasa: &dasa
    {title: DASA-SA, method: dasa, lexicon: hownet/word_sememes.txt, head_lr_multiplier: 10, dropout: 0.1,
     embedding_dropout: 0.1, attention_heads: 1}
  slow_head: {<<: *dasa, title: New layers at 3 times the rate, head_lr_multiplier: 3}
  fast_head: {<<: *dasa, title: New layers at 30 times the rate, head_lr_multiplier: 30}
  dropout: {<<: *dasa, title: Both dropouts 0.3, dropout: 0.3, embedding_dropout: 0.3}

experiments:
  qqp4k-minilm-plain: [42]
  qqp4k-minilm-dcmatch: [42]
  bq2k-multi-dasa: [42]
  bq2k-multi-slow_head: [42]
  bq2k-multi-fast_head: [42]
  bq2k-multi-dropout: [42]
