# Runs in a service's container. Becomes the command in the later arguments if other containers could connect to one
# of the ports in $1, which are hexadecimal and have a space on each side. Otherwise fails, and runs nothing.
ktrdr_ports=$1 && shift
for ktrdr_table in /proc/net/tcp /proc/net/tcp6; do
  [ -r $ktrdr_table ] || continue
  while read -r _ ktrdr_address _ ktrdr_state _; do
    # As the kernel prints them: 127.0.0.0/8, the same mapped into IPv6, and ::1. The state 0A is "listening".
    case $ktrdr_address in
    ??????7F:* | 0000000000000000FFFF0000??????7F:* | 00000000000000000000000001000000:*) continue ;;
    esac
    case $ktrdr_state$ktrdr_ports in
    0A*" ${ktrdr_address#*:} "*) exec "$@" </dev/null ;;
    esac
  done <$ktrdr_table
done
exit 1
