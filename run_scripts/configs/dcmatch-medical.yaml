# DC-Match's settings for Medical-SM (§4.3 of its paper), which is not on the Hub. Give its files, or those of another
# set of three ordered classes such as KUAKE-QQR, with --train_file, --validation_file and --test_file.
model_name_or_path: hfl/chinese-roberta-wwm-ext
keywords: jieba
per_device_train_batch_size: 64
max_steps: 50000
eval_steps: 2000
learning_rate: 2e-5
weight_decay: 0.01
ds_weight: 1
dc_weight: 1
