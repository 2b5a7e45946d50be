# The experiments, for run_experiments.py. Each is a data set, an encoder and an arm, and runs once for each seed.
# Paths are inside the folder of real data, and FILE[a:b] is that range of its rows. Other keys are training flags.
data:
  mrpc:
    {train_file: mrpc/train.tsv, validation_file: mrpc/dev.tsv, test_file: mrpc/test.tsv,
     per_device_train_batch_size: 16, num_train_epochs: 3}
  qqp: &qqp
    {train_file: qqp/train.csv, max_train_samples: 10000, validation_file: "qqp/dev.tsv[0:2000]",
     test_file: "qqp/dev.tsv[5000:10000]", per_device_train_batch_size: 32, num_train_epochs: 2}
  qqp2k: {<<: *qqp, max_train_samples: 2000}
  lcqmc:
    {train_file: lcqmc/train.tsv, max_train_samples: 10000, validation_file: "lcqmc/dev.tsv[0:2000]",
     test_file: lcqmc/test.tsv, per_device_train_batch_size: 32, num_train_epochs: 2}
  bq:
    {train_file: bq/train.csv, max_train_samples: 5000, validation_file: "bq/dev.csv[0:2000]",
     test_file: bq/test.csv, per_device_train_batch_size: 32, num_train_epochs: 2}
  # These two publish no test labels, so their dev files are cut in two.
  afqmc:
    {train_file: afqmc/train.txt, max_train_samples: 5000, validation_file: "afqmc/dev.json[0:2000]",
     test_file: "afqmc/dev.json[2000:4316]", per_device_train_batch_size: 32, num_train_epochs: 2}
  kuake:
    {train_file: kuake_qqr/train.json, max_train_samples: 5000, validation_file: "kuake_qqr/dev.json[0:800]",
     test_file: "kuake_qqr/dev.json[800:1600]", per_device_train_batch_size: 32, num_train_epochs: 2}

encoders:
  marco: {model_name_or_path: cross-encoder/ms-marco-MiniLM-L6-v2}
  minilm: {model_name_or_path: sentence-transformers/all-MiniLM-L6-v2}
  bert3: {model_name_or_path: google-bert/bert-base-chinese, encoder_layers: 3}
  multi: {model_name_or_path: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2}

arms:
  plain: &plain {method: dcmatch, ds_weight: 0, dc_weight: 0}
  plain_1epoch: {<<: *plain, num_train_epochs: 1}
  dcmatch: &dcmatch {method: dcmatch, ds_weight: 0.1, dc_weight: 0.1}
  paper: {method: dcmatch, ds_weight: 1, dc_weight: 1}
  ds_only: {<<: *dcmatch, dc_weight: 0}
  dc_only: {<<: *dcmatch, ds_weight: 0}
  dasa: &dasa {method: dasa, lexicon: hownet/word_sememes.txt}
  dasa_near: {<<: *dasa, near_misses: 0.5}
  plain_near: {<<: *plain, near_misses: 0.5}
  dcmatch_near: {<<: *dcmatch, near_misses: 0.5}
  dasa_en: {method: dasa}
  no_senses: {<<: *dasa, no_senses: true}
  no_negators: {<<: *dasa, no_negators: true}
  lstm: {<<: *dasa, graph: lstm}
  one_segmenter: {<<: *dasa, segmenters: jieba}

# DATA-ENCODER-ARM: seeds. They run in this order, every first seed before any second.
experiments:
  qqp-minilm-dcmatch: [42, 43, 44]
  lcqmc-multi-dasa: [42]
  qqp-minilm-dcmatch_near: [42]
  qqp-minilm-plain_near: [42]
  mrpc-marco-plain_1epoch: [42]
  lcqmc-multi-dasa_near: [42]
  mrpc-marco-plain: [42, 43, 44]
  qqp-minilm-plain: [42, 43, 44]
  lcqmc-bert3-plain: [42, 43, 44]
  lcqmc-bert3-dasa: [42, 43, 44]
  mrpc-marco-dcmatch: [42, 43, 44]
  qqp-minilm-paper: [42]
  qqp-minilm-ds_only: [42]
  qqp-minilm-dc_only: [42]
  lcqmc-bert3-no_senses: [42]
  lcqmc-bert3-no_negators: [42]
  lcqmc-bert3-lstm: [42]
  lcqmc-bert3-one_segmenter: [42]
  lcqmc-multi-plain: [42]
  lcqmc-multi-dcmatch: [42]
  bq-multi-plain: [42]
  bq-multi-dasa: [42]
  afqmc-multi-plain: [42]
  afqmc-multi-dasa: [42]
  kuake-multi-plain: [42]
  kuake-multi-dcmatch: [42]
  qqp2k-minilm-dasa_en: [42]
