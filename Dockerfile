# Any image with Python 3.11 or later and its venv module.
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
COPY pyproject.toml README.md /src/
COPY operator /src/operator
RUN python3 -m venv /opt/smartprop && /opt/smartprop/bin/pip install --no-cache-dir /src

FROM ${BASE}
COPY --from=build /opt/smartprop /opt/smartprop
ENV PATH=/opt/smartprop/bin:$PATH OPENBLAS_NUM_THREADS=1
USER 65532:65532
ENTRYPOINT ["smartprop"]
