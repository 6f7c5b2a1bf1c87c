scripts/sshd --install
