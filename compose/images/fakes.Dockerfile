# The wheel: the fake Phoenix, the simulator and the plugin.
ARG BASE
FROM $BASE
COPY packages /opt/wheel
ENV PYTHONPATH=/opt/wheel:/opt/packages
# The commands were installed on the host, and name its interpreter.
RUN install /opt/wheel/bin/phoenix-harbor /opt/packages/bin/harbor /usr/local/bin \
    && sed --in-place '1s|.*|#!/usr/bin/env python3|' /usr/local/bin/*harbor \
    && python3 -m compileall -q /opt/wheel
