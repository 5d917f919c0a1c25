# From the root of a checkout:
#   docker build -f deploy/Dockerfile --target cpu -t thyrad:cpu .
#   docker build -f deploy/Dockerfile --target gpu -t thyrad:gpu .
ARG PYTHON_IMAGE=docker.io/library/python:3.11.15-slim-bookworm@sha256:d29f48a31a8b408ed19272ca1e7b10ebae13b240a27e862d3d4217c528e2e0c3

FROM ${PYTHON_IMAGE} AS cpu-build
ENV PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_NO_INPUT=1
WORKDIR /opt/source
COPY constraints.txt ./
# Older pips cannot pin build tools.
RUN python -m venv /opt/tools && /opt/tools/bin/pip install --constraint constraints.txt --upgrade pip
COPY . ./
RUN /opt/tools/bin/pip wheel --no-deps --build-constraint constraints.txt --wheel-dir /opt/wheel .
RUN python -m venv --without-pip /opt/thyrad \
    && /opt/tools/bin/pip --python /opt/thyrad/bin/python install --constraint constraints.txt /opt/wheel/*.whl

# PyTorch and TensorRT bring CUDA in their wheels, and the container runtime brings the driver.
FROM cpu-build AS gpu-build
ARG TENSORRT=tensorrt==11.4.0.106
RUN /opt/tools/bin/pip --python /opt/thyrad/bin/python install --constraint constraints.txt \
    "$(echo /opt/wheel/*.whl)[tensorrt]" "${TENSORRT}"

FROM ${PYTHON_IMAGE} AS runtime
RUN install -d -m 700 -o 10001 -g 10001 /var/lib/thyrad /var/cache/thyrad
# Numba's cache is for one kind of processor, so it stays off the volumes that nodes may share.
ENV PATH=/opt/thyrad/bin:${PATH} HOME=/tmp USER=thyrad NUMBA_CACHE_DIR=/tmp/numba \
    THYRAD_HOME=/var/lib/thyrad THYRAD_CACHE=/var/cache/thyrad
WORKDIR /tmp
USER 10001:10001
EXPOSE 2575 8104 9464 11112
ENTRYPOINT ["thyrad"]
CMD ["worker"]

FROM runtime AS gpu
COPY --from=gpu-build /opt/thyrad /opt/thyrad
# Named, so that a worker which is given no GPU stops, rather than crawl on its CPU.
ENV THYRAD_BACKEND=tensorrt NVIDIA_DRIVER_CAPABILITIES=compute,utility
# GKE mounts the driver here and tells the loader nothing, expecting what NVIDIA's own images set.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64

FROM runtime AS cpu
COPY --from=cpu-build /opt/thyrad /opt/thyrad
ENV THYRAD_BACKEND=cpu
