#!/bin/sh
# Process 1 of a guest, run by busybox: once in the initramfs, and again as "serve" in the root.
set -e

if [ "${1-}" = serve ]; then
	exec 3<>"$2"
	stty raw -echo <&3
	echo ready >&3
	# In the foreground, since a shell's background jobs inherit an ignored SIGINT.
	while read -r job <&3; do
		status=0
		setsid /bin/sh "$job/command" </dev/null >"$job/stdout" 2>"$job/stderr" 3>&- ||
			status=$?
		echo "$status" >&3
	done
fi

/bin/busybox --install -s /bin
for module in /modules/*; do
	insmod "$module"
done

# Written by guest.py: it mounts the root at /root and the host's folders below it, and names the
# terminal on which jobs come.
jobs=
# shellcheck source=/dev/null
. /mounts

cd /root
mount -t proc proc proc
mount -t sysfs sysfs sys
mount -t cgroup2 cgroup2 sys/fs/cgroup
mount -t tracefs tracefs sys/kernel/tracing
mount -t devtmpfs devtmpfs dev
mkdir dev/pts dev/shm
mount -t devpts -o ptmxmode=666 devpts dev/pts
mount -t tmpfs tmpfs dev/shm
ln -s /proc/self/fd dev/fd
ln -s /proc/self/fd/0 dev/stdin
ln -s /proc/self/fd/1 dev/stdout
ln -s /proc/self/fd/2 dev/stderr
ip link set lo up

mkdir run/guest
cp /bin/busybox /init run/guest
exec switch_root /root /run/guest/busybox sh /run/guest/init serve "$jobs"
