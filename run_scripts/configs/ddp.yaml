# accelerate launch --config_file run_scripts/configs/ddp.yaml run_scripts/run_glue_dcmatch.py FLAGS
# Set --num_processes to the number of GPUs. With no GPU, add --use_cpu to FLAGS.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 1
num_processes: 2
main_process_ip: 127.0.0.1
