FROM python:3.12-slim

# cpu or gpu for the service, or train for the learning worker. The wheels bring their own CUDA libraries.
ARG DEVICE=cpu
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore PYTHONUNBUFFERED=1

WORKDIR /source
COPY requirements requirements
RUN pip install --no-deps --only-binary :all: -r requirements/${DEVICE}.txt
COPY . .
RUN pip install --no-deps .

RUN useradd --uid 10001 --create-home resight && install -d -o resight -m 700 /data /backups
USER 10001
WORKDIR /data
ENV RESIGHT_HOST=0.0.0.0 RESIGHT_PORT=8000 RESIGHT_DATA_DIR=/data
# Both default to the home folder, which compose makes read-only.
ENV HF_HOME=/data/huggingface CUDA_CACHE_PATH=/data/cuda-kernels
VOLUME /data
EXPOSE 8000

# A large gallery takes a while to load into the index. Unlike urllib, http.client ignores HTTP_PROXY.
HEALTHCHECK --interval=10s --timeout=5s --start-period=10m \
  CMD ["python", "-c", "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['RESIGHT_PORT'])); c.request('GET', '/health'); sys.exit(c.getresponse().status != 200)"]
CMD ["resight", "serve"]
