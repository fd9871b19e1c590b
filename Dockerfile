# torch's Linux wheels bring their own CUDA libraries, so the host needs only a driver.
FROM python:3.11.13-slim-bookworm

ENV PIP_NO_CACHE_DIR=1 \
    PIP_DISABLE_PIP_VERSION_CHECK=1 \
    PIP_ROOT_USER_ACTION=ignore

# tini passes signals on to a sweep's jobs too. OSMesa renders Gymnasium's MuJoCo without a display.
# Debian drops superseded versions, so a pin here would break the build at its next security fix.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgl1 libosmesa6 tini \
    && rm -rf /var/lib/apt/lists/*

# Another build of the same torch, such as https://download.pytorch.org/whl/cu126 for older GPUs.
ARG TORCH_INDEX=""

# The dependencies' layer changes only with these two files.
# Triton can do nothing without a compiler, and importing it beside OSMesa crashes the process.
WORKDIR /opt/sfrl
COPY pyproject.toml constraints.txt ./
RUN python -c "import tomllib; p = tomllib.load(open('pyproject.toml', 'rb'))['project']; x = p['optional-dependencies']; print(*p['dependencies'], *x['mo'], *x['resize'], sep='\n')" > requirements.txt \
    && PIP_EXTRA_INDEX_URL="$TORCH_INDEX" pip install --constraint constraints.txt --requirement requirements.txt \
    && pip uninstall --yes triton

COPY README.md LICENSE train.py evaluate.py ./
COPY conf conf
COPY sfrl sfrl
RUN pip install --no-deps . \
    && useradd --uid 1000 --no-create-home --home-dir /tmp sfrl \
    && install --directory --mode 1777 /work /work/outputs

# Caches go under /tmp and the user has a name, so that any --user works, known to the image or not.
ENV HOME=/tmp \
    USER=sfrl \
    NUMBA_CACHE_DIR=/tmp/numba \
    MUJOCO_GL=osmesa \
    SDL_VIDEODRIVER=dummy \
    PYTHONUNBUFFERED=1 \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 1000
WORKDIR /work
VOLUME /work/outputs
ENTRYPOINT ["tini", "-g", "--"]
CMD ["sfrl-train", "experiment=reacher_sfdqn"]
