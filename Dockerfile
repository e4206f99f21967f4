# Any image with Python 3.15 or later and its venv module.
ARG BASE=docker.io/library/python:3.15-slim

FROM ${BASE} AS build
RUN python3 -m venv /opt/smartprop
ENV PATH=/opt/smartprop/bin:$PATH PIP_NO_CACHE_DIR=1
# Wheels only, so that no stage needs a compiler.
COPY requirements.lock /src/
RUN pip install --require-hashes --only-binary :all: --requirement /src/requirements.lock
COPY pyproject.toml README.md /src/
COPY operator /src/operator
RUN pip install --no-deps /src && pip check && pip uninstall --yes pip

FROM ${BASE}
COPY --from=build /opt/smartprop /opt/smartprop
# Kopf asks for the user's name, and /etc/passwd has none for this id.
ENV PATH=/opt/smartprop/bin:$PATH OPENBLAS_NUM_THREADS=1 USER=smartprop
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["smartprop"]
