#!/usr/bin/env bash
# Runs a command beside a throwaway Kubernetes cluster of one node, with a real kubelet, containerd, kube-proxy and DNS.
#
#   node.sh TOOLS COMMAND...
#   node.sh TOOLS --lacks      prints on one line what this machine lacks for a node, and nothing if it has all
#
# The programs are installed into the folder TOOLS, once. The cluster lives in namespaces and a cgroup subtree of its own: it
# has no route out, leaves the host's sysctls, iptables and mounts alone, and ends with the command. That runs inside, with
# KUBECONFIG set, kubectl on PATH, and an open registry at localhost:5000 that holds busybox:1. There is no StorageClass.
# Files are the host's, except under /run, /var/lib and /var/log.
set -euo pipefail
self=$(realpath "$0")
tools=$(realpath -m "${1:?usage: node.sh TOOLS COMMAND...}")
node_ip=10.244.0.1 pods=10.244.0.0/24 services=10.96.0.0/16
path=$tools/bin:$tools/conda/bin:$tools/deb/usr/bin

die() { echo "$*" >&2; exit 1; }

# Prints a line for each thing that this machine lacks.
lacking() {
  local program programs=(unshare nsenter pgrep openssl curl dpkg)
  [[ $(uname) == Linux ]] || { echo "Linux" && return; }
  [[ -e $tools/complete ]] || programs+=(micromamba apt-get)
  for program in "${programs[@]}"; do command -v "$program" >/dev/null || echo "the program $program"; done
  ((EUID == 0)) || echo "root"
  [[ -d /sys/fs/cgroup/memory ]] || echo "cgroups v1"
  [[ -e /proc/sys/net/bridge ]] || echo "the kernel module br_netfilter"
  unshare --net --mount --pid --fork true 2>/dev/null || echo "the right to make namespaces"
}

install_tools() {
  [[ -e $tools/complete ]] && return
  rm -rf "$tools" && mkdir -p "$tools"/{bin,deb} "$tools"/apt/{lists/partial,cache}
  micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$tools/conda" \
    kubernetes-{server,node,client}=1.34.3 etcd runc crane coredns >&2
  # Unpacked, not installed: installing would enable containerd and the registry as services of the host.
  cd "$tools/deb"
  local apt=(apt-get -qq -o APT::Sandbox::User=root -o Dir::State::Lists="$tools/apt/lists" -o Dir::Cache="$tools/apt/cache")
  "${apt[@]}" update >&2
  "${apt[@]}" download containerd containernetworking-plugins docker-registry busybox-static iptables libxtables12 libnftnl11 libmnl0 >&2
  for deb in *.deb; do dpkg -x "$deb" . && rm "$deb"; done
  cp "$(find . -name busybox -type f -executable)" "$tools/bin/busybox"
  local lib=("$PWD"/usr/lib/*-linux-gnu) name
  for name in iptables{,-save,-restore}; do
    printf '#!/bin/sh\nLD_LIBRARY_PATH="%s" XTABLES_LIBDIR="%s/xtables" exec "%s" %s "$@"\n' \
      "$lib" "$lib" "$PWD/usr/sbin/xtables-nft-multi" "$name" >"$tools/bin/$name"
    chmod +x "$tools/bin/$name"
  done
  touch "$tools/complete"
}

# Prints the host's id of the cluster's first process. The command line guards against a reused id.
first_process() {
  local parent pid
  parent=$(cat "$state/unshare.pid" 2>/dev/null) && pid=$(pgrep -P "$parent") &&
    [[ $(tr '\0' ' ' <"/proc/$pid/cmdline") == *" --boot $state " ]] && echo "$pid"
}

# The subtree hangs below the caller's own cgroups, so whatever limits the caller limits the cluster.
make_cgroups() {
  local controllers current parent group
  while IFS=: read -r _ controllers current; do
    controllers=${controllers#name=}
    parent=/sys/fs/cgroup/${controllers:-unified}${current%/}
    [[ -d $parent ]] || continue
    group=$parent/decklog-node-$$
    mkdir "$group" && echo "$group" >>"$state/cgroups"
    # A new cpuset is empty, and takes no process until it is filled.
    if [[ $controllers == cpuset ]]; then
      cat "$parent/cpuset.cpus" >"$group/cpuset.cpus"
      cat "$parent/cpuset.mems" >"$group/cpuset.mems"
    fi
    # By default the whole cluster would weigh as much as one process, and starve on a busy machine.
    [[ ! -e $group/cpu.shares ]] || echo 10240 >"$group/cpu.shares"
  done </proc/self/cgroup
}

private_mounts() {
  local controllers name setting
  # First, and with -n, as mount keeps its own records there.
  mount -n -t tmpfs tmpfs /run
  # A sysfs of this network namespace, and cgroup hierarchies whose root is the subtree.
  umount -R /sys
  mount -t sysfs -o ro sysfs /sys
  mount -t tmpfs tmpfs /sys/fs/cgroup
  while IFS=: read -r _ controllers _; do
    name=${controllers#name=} && name=${name:-unified}
    grep -q "^/sys/fs/cgroup/$name/" cgroups || continue
    mkdir "/sys/fs/cgroup/$name"
    if [[ $controllers ]]; then
      mount -t cgroup -o "${controllers/#name=/none,name=}" cgroup "/sys/fs/cgroup/$name"
    else
      mount -t cgroup2 cgroup2 /sys/fs/cgroup/unified
    fi
  done </proc/self/cgroup

  # The kubelet insists on these machine-wide tunables. It reads them from plain files, and the real ones are read-only.
  for name in vm kernel fs; do mount --bind -o ro "/proc/sys/$name" "/proc/sys/$name"; done
  mkdir sysctl
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    name=${setting%=*}
    echo "${setting#*=}" >"sysctl/${name##*/}"
    mount --bind "sysctl/${name##*/}" "/proc/sys/$name"
  done
  # The kubelet would follow the host's kernel log. containerd reports OOM kills without it.
  mount --bind /dev/null /dev/kmsg

  # Some paths under these are compiled into the kubelet, containerd and the network plugins.
  mkdir lib log
  mount --bind lib /var/lib
  mount --bind log /var/log
  echo "127.0.0.1 localhost node" >hosts && mount --bind hosts /etc/hosts
  echo "nameserver $node_ip" >resolv.conf && mount --bind resolv.conf /etc/resolv.conf
  # Volumes need shared propagation. unshare has already cut these mounts off from the host's.
  mount --make-rshared /
}

private_network() {
  hostname node
  busybox ip link set lo up
  # Without a fixed address, a bridge changes its own as pods come and go.
  busybox ip link add cni0 type bridge
  busybox ip link set cni0 address 02:00:00:00:00:01 up
  busybox ip addr add "$node_ip/${pods#*/}" dev cni0
  # There is no default route, and a packet needs some route before kube-proxy's rules see it.
  busybox ip route add "$services" dev cni0
  # Both belong to this network namespace.
  echo 1 >/proc/sys/net/ipv4/ip_forward
  echo 1 >/proc/sys/net/bridge/bridge-nf-call-iptables
}

write_configuration() {
  local token && token=$(openssl rand -hex 16)
  openssl genrsa -out sa.key 2048 2>/dev/null
  echo "$token,admin,1,system:masters" >tokens.csv
  install -m 600 /dev/stdin kubeconfig <<END
apiVersion: v1
kind: Config
current-context: node
clusters: [{name: node, cluster: {server: "https://localhost:6443", certificate-authority: "$state/certs/apiserver.crt"}}]
users: [{name: admin, user: {token: "$token"}}]
contexts: [{name: node, context: {cluster: node, user: admin}}]
END
  cat >registry.yaml <<END
version: 0.1
storage: {filesystem: {rootdirectory: /var/lib/registry}, delete: {enabled: true}}
http: {addr: "127.0.0.1:5000"}
END
  cat >containerd.toml <<END
version = 2
# The first would make /opt/containerd on the host; the others probe for file systems.
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs", "io.containerd.snapshotter.v1.btrfs",
  "io.containerd.snapshotter.v1.devmapper", "io.containerd.snapshotter.v1.zfs"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost:5000/pause:1"
# Lowering an OOM score takes CAP_SYS_RESOURCE, which root may lack, so do not ask for it.
restrict_oom_score_adj = true
cni = {bin_dir = "$tools/deb/usr/lib/cni", conf_dir = "$state/cni"}
END
  mkdir cni && cat >cni/pods.conflist <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "cni0", "isDefaultGateway": true,
  "hairpinMode": true, "ipam": {"type": "host-local", "subnet": "$pods"}}]}
END
  cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
# Open to all, but only on this namespace's loopback.
address: 127.0.0.1
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
clusterDNS: [$node_ip]
clusterDomain: cluster.local
failSwapOn: false
# Fail rather than change a tunable; and, as for containerd, ask for no lower OOM score and no higher limit.
protectKernelDefaults: true
oomScoreAdj: 0
maxOpenFiles: $(ulimit -Hn)
# The disk is the host's: how full it is should evict no pod and no image.
evictionHard: {memory.available: 100Mi}
imageGCHighThresholdPercent: 100
# The default would keep a test of eviction waiting for a minute.
volumeStatsAggPeriod: 2s
# The default is a folder of the host's /usr.
volumePluginDir: /var/lib/kubelet/volume-plugins
END
  # No forwarder: a name outside the cluster does not exist.
  cat >Corefile <<END
. {
  bind $node_ip
  template ANY ANY {
    rcode NXDOMAIN
  }
}
cluster.local {
  bind $node_ip
  kubernetes {
    kubeconfig "$state/kubeconfig" node
  }
}
END
}

push_images() {
  mkdir -p image/{bin,etc,tmp} && chmod 1777 image/tmp
  cp "$tools/bin/busybox" image/bin/
  for name in $(busybox --list); do [[ $name == busybox ]] || ln -s busybox "image/bin/$name"; done
  printf '%s\n' root:x:0:0::/:/bin/sh nobody:x:65534:65534::/:/bin/false >image/etc/passwd
  tar -C image -cf image.tar .
  crane append --oci-empty-base -f image.tar -t localhost:5000/busybox:1
  crane mutate localhost:5000/busybox:1 --set-platform "linux/$(dpkg --print-architecture)" --env PATH=/bin --cmd sh
  # A pod's first process must end on SIGTERM, or each deletion waits for it.
  crane mutate localhost:5000/busybox:1 -t localhost:5000/pause:1 --cmd 'sh,-c,trap exit TERM INT; sleep inf & wait'
}

start() { "$@" >"$1.log" 2>&1 & }
until_ok() {
  local deadline=$((SECONDS + 300)) said
  until said=$("$@" 2>&1); do ((SECONDS < deadline)) || die "gave up on $*: $said"; sleep 0.25; done
}

# The first process of the namespaces.
boot() {
  [[ $$ == 1 ]] || die "--boot is for this script's own use"
  cd "$state"
  private_mounts
  private_network
  write_configuration

  start etcd --data-dir etcd --unsafe-no-fsync
  # conda-forge's etcd is too old for that feature, which would fill the log with timeouts.
  start kube-apiserver --feature-gates SizeBasedListCostEstimate=false \
    --etcd-servers http://127.0.0.1:2379 --cert-dir certs --advertise-address "$node_ip" \
    --service-cluster-ip-range "$services" --token-auth-file tokens.csv --authorization-mode RBAC --allow-privileged \
    --service-account-key-file sa.key --service-account-signing-key-file sa.key \
    --service-account-issuer https://kubernetes.default.svc.cluster.local --kubelet-preferred-address-types Hostname
  start docker-registry serve registry.yaml
  start containerd --config containerd.toml
  until_ok curl -sf http://127.0.0.1:5000/v2/
  push_images
  until_ok kubectl get --raw /readyz

  start kube-controller-manager --kubeconfig kubeconfig --leader-elect=false --secure-port 0 \
    --service-account-private-key-file sa.key --root-ca-file certs/apiserver.crt --flex-volume-plugin-dir volume-plugins
  start kube-scheduler --kubeconfig kubeconfig --leader-elect=false --secure-port 0
  start kubelet --kubeconfig kubeconfig --config kubelet.yaml --node-ip "$node_ip"
  start coredns -conf Corefile
  until_ok kubectl get node node
  # The size of the conntrack table is machine-wide; 0 leaves it alone. Only iptables mode has NodePorts on 127.0.0.1.
  start kube-proxy --kubeconfig kubeconfig --proxy-mode iptables --cluster-cidr "$pods" \
    --conntrack-max-per-core 0 --oom-score-adj 0
  until_ok kubectl wait node/node --for condition=Ready
  until_ok kubectl get serviceaccount default
  until_ok curl -sf --max-time 1 --cacert certs/apiserver.crt "https://${services%.*}.1/readyz"
  # Shows that pods run.
  kubectl run canary -n kube-system --image localhost:5000/pause:1
  until_ok kubectl wait -n kube-system pod/canary --for condition=Ready
  touch ready
  # As the first process, bash also reaps the orphans.
  sleep infinity & wait $!
}

up() {
  install_tools
  make_cgroups
  (
    while read -r group; do echo "$BASHPID" >"$group/cgroup.procs"; done <"$state/cgroups"
    # An empty environment keeps the caller's proxies and credentials out.
    exec env -i PATH="$path:/usr/sbin:/usr/bin:/sbin:/bin" HOME="$state" KUBECONFIG="$state/kubeconfig" \
      setsid unshare --net --mount --pid --uts --ipc --cgroup --mount-proc --kill-child bash "$self" "$tools" --boot "$state"
  ) </dev/null >"$state/boot.log" 2>&1 &
  echo $! >"$state/unshare.pid"
  until [[ -e $state/ready ]]; do
    kill -0 $! 2>/dev/null || die "$(tail -n 5 "$state"/{kubelet,containerd,boot}.log 2>/dev/null)"
    sleep 0.1
  done
}

down() {
  local pid group
  if pid=$(first_process); then
    kill -KILL "$pid"
    until_ok test ! -e "/proc/$pid"
  fi
  while read -r group; do
    [[ ! -d $group ]] || until_ok find "$group" -depth -type d -delete
  done <"$state/cgroups"
  rm -rf --one-file-system "$state"
}

if [[ ${2:?usage: node.sh TOOLS COMMAND...} == --boot ]]; then
  state=$3
  boot
  exit
fi

lacks=$(lacking)
lacks=${lacks//$'\n'/, }
if [[ $2 == --lacks ]]; then
  printf %s "$lacks"
  exit
fi
[[ -z $lacks ]] || die "This machine lacks $lacks. Give the tests a cluster such as kind: make e2e-node NODE_KUBECONFIG=FILE"

state=$(mktemp -d -t decklog-node-XXXXXX)
touch "$state/cgroups"
trap down EXIT
# In a condition, up would go on after an error.
up &
wait $! || die "The node did not start."
nsenter --target "$(first_process)" --net --mount --pid --uts --ipc env --chdir "$PWD" PATH="$path:$PATH" \
  {,NODE_}KUBECONFIG="$state/kubeconfig" NODE_IMAGE=localhost:5000/busybox:1 NODE_PUSH=yes "${@:2}"
