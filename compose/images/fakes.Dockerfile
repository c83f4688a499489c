# The wheel: the fake Phoenix, the simulator and the plugin.
ARG BASE
FROM $BASE
COPY packages /opt/wheel
ENV PYTHONPATH=/opt/wheel:/opt/packages
# The commands were installed on the host and name its interpreter. Put them beside this one.
RUN python=$(command -v python3) \
    && for command in /opt/wheel/bin/phoenix-harbor /opt/packages/bin/harbor; do \
        sed "1s|.*|#!$python|" $command | install /dev/stdin ${python%/*}/${command##*/}; \
    done \
    && python3 -m compileall -q /opt/wheel
