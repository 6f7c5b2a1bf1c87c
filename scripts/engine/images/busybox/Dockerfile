FROM scratch
COPY busybox /bin/
RUN ["/bin/busybox", "sh", "-ec", "/bin/busybox --install /bin; \
  mkdir -p /home /root /usr/bin /var/www; mkdir -m 1777 /tmp; ln -s /bin/env /usr/bin/env; \
  printf 'root:x:0:0::/root:/bin/sh\\nnobody:x:65534:65534::/home:/bin/false\\n' >/etc/passwd; \
  printf 'root:x:0:\\nnobody:x:65534:\\n' >/etc/group"]
CMD ["sh"]
