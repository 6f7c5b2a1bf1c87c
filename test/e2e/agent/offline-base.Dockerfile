# A base for the default agent image, whose installers use what image.prepare.sh has fetched.
ARG BASE_IMAGE
FROM ${BASE_IMAGE}
COPY . /mirror

# The set-up needs only Debian's and npm's registries, so pip gets an empty package in place of uv.
RUN mkdir -p /mirror/pip/uv-0.dist-info && cd /mirror/pip \
 && printf 'Metadata-Version: 2.1\nName: uv\nVersion: 0\n' >uv-0.dist-info/METADATA \
 && printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n' >uv-0.dist-info/WHEEL \
 && touch uv-0.dist-info/RECORD \
 && python3 -m zipfile --create uv-0-py3-none-any.whl uv-0.dist-info \
 && echo 'deb [trusted=yes] file:/mirror/apt ./' >/etc/apt/sources.list
ENV NPM_CONFIG_GLOBALCONFIG=/mirror/npmrc PIP_NO_INDEX=1 PIP_FIND_LINKS=/mirror/pip

# The stand-in has programs that the public slim image lacks. They would hide a package missing from the list.
RUN DEBIAN_FRONTEND=noninteractive apt-get purge -qq --yes ca-certificates curl git make procps '^python3' '^postgresql'
