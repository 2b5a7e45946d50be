# DC-Match's settings for MRPC (§4.3 of its paper). It tries many encoders; --model_name_or_path chooses another.
task_name: mrpc
model_name_or_path: FacebookAI/roberta-base
keywords: nltk
per_device_train_batch_size: 16
num_train_epochs: 20
learning_rate: 2e-5
weight_decay: 0.01
ds_weight: 1
dc_weight: 1
