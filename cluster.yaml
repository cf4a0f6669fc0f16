# A cluster on AWS for Ray's launcher. scripts/overnight_cloud.py replaces each FILL_ word and
# launches it; docs/overnight.md explains. Left unfilled, the file starts nothing.
# Ray takes its own default for any key that is missing here, and several of those are unsafe.

cluster_name: islands
auth_mode: token  # the launcher copies your ~/.ray/auth_token to the nodes
max_workers: 4
upscaling_speed: 4.0
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false  # a worker that is not needed is terminated, disk and all

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  # On demand, since it holds the run directory. It has the workers' CPU, so that runs repeat,
  # and memory enough for the islands while there is no spot machine to be had.
  head:
    resources: {CPU: 4}
    min_workers: 0
    max_workers: 0
    node_config:
      InstanceType: r7i.xlarge
      InstanceInitiatedShutdownBehavior: stop  # which keeps the disk
      # Ray's own role has full access to EC2 and S3.
      IamInstanceProfile: {Name: FILL_PROFILE}
      # Ray's own choice is Ubuntu 18.04.
      ImageId: &image FILL_IMAGE
      # A group that Ray makes opens SSH to the world, whatever rules are added to it.
      SecurityGroupIds: &groups [FILL_GROUP]
      MetadataOptions: &metadata {HttpTokens: required, HttpPutResponseHopLimit: 1}
      BlockDeviceMappings: &disks
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 40, VolumeType: gp3, Encrypted: true, DeleteOnTermination: true}
      # Every machine switches itself off at the deadline, whatever else has failed, and an hour
      # after any later boot. It does so sooner after 20 minutes without Ray, as when a launch is
      # cut short or a worker outlives its head.
      UserData: &deadline |
        #!/bin/bash
        minutes=$(( (FILL_DEADLINE - $(date +%s)) / 60 ))
        shutdown -h "+$(( minutes > 0 ? minutes : 0 ))"
        echo '@reboot /sbin/shutdown -h +60' | crontab -
        {
          for (( idle = 0; idle < 20; idle++ )); do sleep 60; pgrep -x raylet && idle=-1; done
          shutdown -h now
        } >/dev/null 2>&1 &
  worker:
    resources: {CPU: 16}
    min_workers: 0
    node_config:
      InstanceType: c7i.4xlarge
      InstanceInitiatedShutdownBehavior: terminate
      InstanceMarketOptions:
        MarketType: spot
        SpotOptions: {SpotInstanceType: one-time, InstanceInterruptionBehavior: terminate}
      ImageId: *image
      SecurityGroupIds: *groups
      MetadataOptions: *metadata
      BlockDeviceMappings: *disks
      UserData: *deadline

# The wheel, and the lock file's packages as requirements.txt.
file_mounts:
  ~/install: FILL_INSTALL
cluster_synced_files: []
file_mounts_sync_continuously: false
# What only a live writer needs stays behind when a run is fetched.
rsync_exclude: [.pulse, .reserve, "*.partial"]
rsync_filter: []
docker: {}

# The nodes run the launching machine's Python, or another patch of it if uv has no build of that
# one. They must match each other to the patch, and one release of uv always picks the same.
initialization_commands:
  - set -o pipefail; curl -LsSf https://astral.sh/uv/0.14.0/install.sh | sh
setup_commands:
  - >-
    PATH=~/.local/bin:$PATH; python=FILL_PYTHON;
    [ -n "$(uv python list --offline $python)" ] || python=${python%.*};
    uv venv --quiet --allow-existing --python $python ~/venv
  - >-
    PATH=~/.local/bin:$PATH uv pip install --quiet --python ~/venv --compile-bytecode
    --require-hashes -r ~/install/requirements.txt
  - >-
    PATH=~/.local/bin:$PATH uv pip install --quiet --python ~/venv --compile-bytecode
    --no-deps --reinstall ~/install/*.whl
  # Compiles the kernels of both kinds of program, so that a node works as soon as it joins.
  - >-
    ~/venv/bin/python -P -c "import islands;
    [islands.run(name, epochs=1, workers=1) for name in ('cubic', 'count-3')]"
head_setup_commands:
  - >-
    PATH=~/.local/bin:$PATH uv pip install --quiet --python ~/venv
    --constraints ~/install/requirements.txt boto3
worker_setup_commands: []

head_start_ray_commands:
  - >-
    ulimit -n 65536; RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled
    ~/venv/bin/ray start --head --port=6379 --include-dashboard=false --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ulimit -n 65536; ~/venv/bin/ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
