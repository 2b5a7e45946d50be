# The experiments, for run_experiments.py. Each is a data set, an encoder and an arm, and runs once for each seed.
# Paths are inside the folder of real data, and FILE[a:b] is that range of its rows. Other keys are training flags, but:
#   title              the name in the tables
#   recipe             a file of run_scripts/configs/, whose flags the others override. A null takes one away
#   random_keywords    as many random words as the extractor would find
#   augment            the flags of `matchwise augment`, which runs on the training pairs first
#   best_checkpoints   also record the mean test accuracy of this many checkpoints, the best on dev
data:
  mrpc: &mrpc
    {title: MRPC, train_file: mrpc/train.tsv, validation_file: mrpc/dev.tsv, test_file: mrpc/test.tsv,
     per_device_train_batch_size: 16, num_train_epochs: 3}
  mrpc6: {<<: *mrpc, title: "MRPC, 6 epochs", num_train_epochs: 6}
  qqp: &qqp
    {title: "QQP, first 10,000", train_file: qqp/train.csv, max_train_samples: 10000,
     validation_file: "qqp/dev.tsv[0:2000]", test_file: "qqp/dev.tsv[5000:10000]",
     per_device_train_batch_size: 32, num_train_epochs: 2}
  qqp2k: {<<: *qqp, title: "QQP, first 2,000", max_train_samples: 2000}
  lcqmc:
    {title: "LCQMC, first 10,000", train_file: lcqmc/train.tsv, max_train_samples: 10000,
     validation_file: "lcqmc/dev.tsv[0:2000]", test_file: lcqmc/test.tsv,
     per_device_train_batch_size: 32, num_train_epochs: 2}
  lcqmc20k:
    {title: "LCQMC, first 20,000", train_file: lcqmc/train.tsv, max_train_samples: 20000,
     validation_file: "lcqmc/dev.tsv[0:2000]", test_file: lcqmc/test.tsv, num_train_epochs: 1}
  bq:
    {title: "BQ, first 5,000", train_file: bq/train.csv, max_train_samples: 5000,
     validation_file: "bq/dev.csv[0:2000]", test_file: bq/test.csv,
     per_device_train_batch_size: 32, num_train_epochs: 2}
  # These two publish no test labels, so their dev files are cut in two.
  afqmc:
    {title: "AFQMC, first 5,000", train_file: afqmc/train.txt, max_train_samples: 5000,
     validation_file: "afqmc/dev.json[0:2000]", test_file: "afqmc/dev.json[2000:4316]",
     per_device_train_batch_size: 32, num_train_epochs: 2}
  kuake:
    {title: "KUAKE-QQR, first 5,000", train_file: kuake_qqr/train.json, max_train_samples: 5000,
     validation_file: "kuake_qqr/dev.json[0:800]", test_file: "kuake_qqr/dev.json[800:1600]",
     per_device_train_batch_size: 32, num_train_epochs: 2}
  jsts:
    {title: "JSTS, first 5,000", train_file: jsts/train.json, max_train_samples: 5000, label_threshold: 3.5,
     validation_file: jsts/dev.json, test_file: jsts/test.json,
     per_device_train_batch_size: 32, num_train_epochs: 1}

encoders:
  bert: {title: bert-base-uncased, recipe: dcmatch-mrpc, model_name_or_path: google-bert/bert-base-uncased}
  # pkuseg is left out, since it fetches its model from outside the Hub.
  bertzh: {title: bert-base-chinese, recipe: dasa-lcqmc, segmenters: [jieba, thulac, snownlp]}
  marco: {title: ms-marco-MiniLM-L6-v2, model_name_or_path: cross-encoder/ms-marco-MiniLM-L6-v2}
  minilm: {title: all-MiniLM-L6-v2, model_name_or_path: sentence-transformers/all-MiniLM-L6-v2}
  bert3: {title: "bert-base-chinese, 3 layers", model_name_or_path: google-bert/bert-base-chinese, encoder_layers: 3}
  multi:
    {title: paraphrase-multilingual-MiniLM-L12-v2,
     model_name_or_path: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2}

arms:
  embedder: {title: Untuned embedder, method: embedder}
  plain: &plain
    {title: Plain, method: dcmatch, ds_weight: 0, dc_weight: 0,
     segmenters: null, dropout: null, embedding_dropout: null, head_lr_multiplier: null}
  plain_near: {<<: *plain, title: "Plain, near misses", near_misses: 0.5}
  plain_near_fast: {<<: *plain, title: "Plain, near misses, rate 1.5e-4", near_misses: 0.5, learning_rate: 1.5e-4}
  plain_1epoch: {<<: *plain, title: "Plain, one epoch", num_train_epochs: 1}
  dcmatch: &dcmatch {title: DC-Match, method: dcmatch}
  paper: {title: "DC-Match, the paper's weights", method: dcmatch, ds_weight: 1, dc_weight: 1}
  tenths: {title: "DC-Match, both weights 0.1", method: dcmatch, ds_weight: 0.1, dc_weight: 0.1}
  ds_only: {<<: *dcmatch, title: L_ds only, dc_weight: 0}
  dc_only: {<<: *dcmatch, title: L_dc only, ds_weight: 0}
  random_keywords: {<<: *dcmatch, title: "DC-Match, random keywords", keywords: columns, random_keywords: true}
  dasa: &dasa {title: DASA-SA, method: dasa, lexicon: hownet/word_sememes.txt}
  dasa_near: {<<: *dasa, title: "DASA-SA, near misses", near_misses: 0.5}
  no_senses: {<<: *dasa, title: "DASA-SA, no senses", no_senses: true}
  no_negators: {<<: *dasa, title: "DASA-SA, no negators", no_negators: true}
  lstm: {<<: *dasa, title: "DASA-SA, LSTM", graph: lstm}
  one_segmenter: {<<: *dasa, title: "DASA-SA, one segmenter", segmenters: jieba}
  dasa_ja: {<<: *dasa, lexicon: wordnet_ja/wn-data-jpn.tab}
  dasa_en: {title: DASA-SA, method: dasa}
  dasa_augmented: &augmented
    {title: DASA, method: dasa, augment: {llm: HuggingFaceTB/SmolLM2-135M-Instruct, max_sentences: 500}}
  dasa_da: {<<: *augmented, title: DASA-DA, no_senses: true, no_negators: true}
  # DC-Match's own protocol. No experiment below uses these.
  plain_three_best: &three_best
    {<<: *plain, title: "Plain, three best checkpoints", best_checkpoints: 3, eval_strategy: steps, eval_steps: 0.1,
     save_strategy: steps, save_steps: 0.1, save_total_limit: 10}
  dcmatch_three_best: {<<: *three_best, title: "DC-Match, three best checkpoints", ds_weight: 0.01, dc_weight: 0.1}

# The experiments that get a card in model_cards/: each method on two data sets.
cards: [mrpc-bert-paper, qqp-minilm-dcmatch, lcqmc20k-bertzh-dasa, bq-multi-dasa]

# The experiments whose three losses are plotted.
loss_plots: [mrpc-bert-paper, mrpc6-marco-paper]

# The table of `make reproduce`: each paper's test accuracy, and an estimate of a run's minutes on one core with AVX2.
papers:
  mrpc-bert-plain: {accuracy: 82.7, minutes: 70}
  mrpc-bert-paper: {accuracy: 83.8, minutes: 160}
  lcqmc20k-bertzh-plain: {accuracy: 85.7, minutes: 85}
  lcqmc20k-bertzh-dasa: {accuracy: 86.5, minutes: 105}

# DATA-ENCODER-ARM: seeds. They run in this order, every first seed before any second.
experiments:
  mrpc-bert-plain: [42, 43]
  mrpc-bert-paper: [42, 43]
  lcqmc20k-bertzh-plain: [42]
  lcqmc20k-bertzh-dasa: [42]
  mrpc-marco-plain: [42, 43, 44]
  mrpc-marco-dcmatch: [42, 43, 44]
  mrpc-marco-plain_1epoch: [42]
  mrpc6-marco-plain: [42]
  mrpc6-marco-paper: [42]
  qqp-minilm-plain: [42, 43, 44]
  qqp-minilm-dcmatch: [42, 43, 44]
  qqp-minilm-tenths: [42]
  qqp-minilm-embedder: [42]
  qqp-minilm-plain_near: [42]
  qqp-minilm-plain_near_fast: [42]
  qqp-minilm-paper: [42]
  qqp-minilm-ds_only: [42]
  qqp-minilm-dc_only: [42]
  qqp-minilm-random_keywords: [42]
  lcqmc-bert3-plain: [42, 43, 44]
  lcqmc-bert3-dasa: [42, 43, 44]
  lcqmc-bert3-no_senses: [42]
  lcqmc-bert3-no_negators: [42]
  lcqmc-bert3-lstm: [42]
  lcqmc-bert3-one_segmenter: [42]
  lcqmc-multi-embedder: [42]
  lcqmc-multi-plain: [42]
  lcqmc-multi-dcmatch: [42]
  lcqmc-multi-dasa: [42]
  lcqmc-multi-dasa_near: [42]
  bq-multi-embedder: [42]
  bq-multi-plain: [42]
  bq-multi-dasa: [42]
  afqmc-multi-embedder: [42]
  afqmc-multi-plain: [42]
  afqmc-multi-dasa: [42]
  jsts-multi-embedder: [42]
  jsts-multi-plain: [42]
  jsts-multi-dasa_ja: [42]
  kuake-multi-plain: [42]
  kuake-multi-dcmatch: [42]
  qqp2k-minilm-dasa_en: [42]
  qqp2k-minilm-dasa_augmented: [42]
  qqp2k-minilm-dasa_da: [42]
