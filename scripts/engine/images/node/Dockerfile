FROM debian-base
COPY node /usr/local/bin/
COPY npm /usr/local/lib/node_modules/npm
# The real image has no PostgreSQL, so nothing may come to rely on it here.
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm \
 && ln -s ../lib/node_modules/npm/bin/npx-cli.js /usr/local/bin/npx \
 && useradd --uid 1000 --create-home --shell /bin/bash node \
 && find /usr/bin -lname '*pg_wrapper' -delete
CMD ["node"]
