# On each machine, with its own rank from 0 and the address of machine 0:
# accelerate launch --config_file run_scripts/configs/multi-node.yaml --machine_rank RANK --main_process_ip ADDRESS \
#   run_scripts/run_glue_dcmatch.py FLAGS
# Every machine needs the data, and --output_dir must be on a disk that they share.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 2
# On all the machines together.
num_processes: 16
machine_rank: 0
main_process_ip: 127.0.0.1
main_process_port: 29500
rdzv_backend: static
same_network: true
