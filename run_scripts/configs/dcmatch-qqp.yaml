# DC-Match's settings for QQP (§4.3 of its paper). It tries many encoders; --model_name_or_path chooses another.
# GLUE publishes no test labels for it, so the paper reports the validation split.
task_name: qqp
do_train: true
do_eval: true
model_name_or_path: FacebookAI/roberta-base
keywords: nltk
per_device_train_batch_size: 64
max_steps: 50000
eval_steps: 2000
learning_rate: 2e-5
weight_decay: 0.01
ds_weight: 1
dc_weight: 1
