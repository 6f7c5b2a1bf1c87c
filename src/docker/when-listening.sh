# Runs in a service's container, with the arguments PORTS COUNT COMMAND... The ports are hexadecimal, with a space on
# each side. Becomes the command if other containers could connect to COUNT of them. Otherwise fails, and runs nothing.
ktrdr_ports=$1 && ktrdr_missing=$2 && shift 2
for ktrdr_table in /proc/net/tcp /proc/net/tcp6; do
  [ -r $ktrdr_table ] || continue
  while read -r _ ktrdr_address _ ktrdr_state _; do
    # As the kernel prints them: 127.0.0.0/8, the same mapped into IPv6, and ::1. The state 0A is "listening".
    case $ktrdr_address in
    ??????7F:* | 0000000000000000FFFF0000??????7F:* | 00000000000000000000000001000000:*) continue ;;
    esac
    ktrdr_port=${ktrdr_address#*:}
    case $ktrdr_state$ktrdr_ports in
    0A*" $ktrdr_port "*)
      ktrdr_ports="${ktrdr_ports% $ktrdr_port *} ${ktrdr_ports#* $ktrdr_port }"
      [ $((ktrdr_missing -= 1)) -gt 0 ] || exec "$@" </dev/null
      ;;
    esac
  done <$ktrdr_table
done
exit 1
