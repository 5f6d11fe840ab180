FROM node:24-bookworm-slim AS build
WORKDIR /build
COPY . .
RUN npm ci
RUN npm prune --omit=dev --ignore-scripts

FROM node:24-bookworm-slim AS plain
COPY --from=build /build/package.json /opt/restage/package.json
COPY --from=build /build/node_modules /opt/restage/node_modules
COPY --from=build /build/dist /opt/restage/dist
COPY --from=build /build/scripts/container.apt /opt/restage/config.apt
RUN mkdir -p /opt/restage/bin /data /scratch /project
RUN for name in restage orchadmin dsjob; do ln -s ../dist/$name.js /opt/restage/bin/$name; done
RUN chown node /data /scratch /project
ENV PATH=/opt/restage/bin:$PATH APT_CONFIG_FILE=/opt/restage/config.apt
USER node
VOLUME ["/data", "/scratch", "/project"]
WORKDIR /project
CMD ["restage", "--help"]

FROM node:24-bookworm AS compile
WORKDIR /drivers
RUN apt-get update && apt-get install -y --no-install-recommends unixodbc-dev libsasl2-dev
RUN npm install --prefix . --no-audit --no-fund node-rdkafka@3 odbc@2

# With the ODBC and Kafka drivers: docker build --target drivers
FROM plain AS drivers
USER root
RUN apt-get update && apt-get install -y --no-install-recommends unixodbc ca-certificates libcurl4 libsasl2-modules-gssapi-mit
COPY --from=compile /drivers/node_modules /opt/node_modules
USER node

FROM plain
