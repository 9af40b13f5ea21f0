# The Pod Security Standards of Kubernetes 1.25 to 1.37, in the policy format. A control may have several entries.
#
#   control       upstream's ID for the check
#   levels        where it applies
#   since         the minor version from which it does
#   also          the ID of the baseline check that it replaces. An exception may name either.
#   unless        conditions, any one of which lifts the entry
#   unlessSince   one more, from some version on
#   require       conditions, as in a rule
#   allowedSince  the versions from which some of the values in a oneOf are allowed
#   hint          a further way to pass

- control: privileged
  levels: &both [baseline, restricted]
  require: [{path: $container.securityContext.privileged, noneOf: [true]}]

- control: hostNamespaces
  levels: *both
  require:
    - {path: $pod.spec.hostNetwork, noneOf: [true]}
    - {path: $pod.spec.hostPID, noneOf: [true]}
    - {path: $pod.spec.hostIPC, noneOf: [true]}

- control: hostPorts
  levels: *both
  require: [{path: "$container.ports[*].hostPort", equals: 0, optional: true}]

- control: hostProbesAndHostLifecycle
  levels: *both
  since: 34
  require:
    - {path: $container.livenessProbe.httpGet.host, <<: &empty {equals: "", optional: true}}
    - {path: $container.livenessProbe.tcpSocket.host, <<: *empty}
    - {path: $container.readinessProbe.httpGet.host, <<: *empty}
    - {path: $container.readinessProbe.tcpSocket.host, <<: *empty}
    - {path: $container.startupProbe.httpGet.host, <<: *empty}
    - {path: $container.startupProbe.tcpSocket.host, <<: *empty}
    - {path: $container.lifecycle.postStart.httpGet.host, <<: *empty}
    - {path: $container.lifecycle.postStart.tcpSocket.host, <<: *empty}
    - {path: $container.lifecycle.preStop.httpGet.host, <<: *empty}
    - {path: $container.lifecycle.preStop.tcpSocket.host, <<: *empty}

- control: windowsHostProcess
  levels: *both
  require:
    - {path: $pod.spec.securityContext.windowsOptions.hostProcess, noneOf: [true]}
    - {path: $container.securityContext.windowsOptions.hostProcess, noneOf: [true]}

- control: appArmorProfile
  levels: *both
  require:
    - {path: $pod.spec.securityContext.appArmorProfile.type, <<: &confined {oneOf: [RuntimeDefault, Localhost], optional: true}}
    - {path: $container.securityContext.appArmorProfile.type, <<: *confined}
    - {path: '$pod.metadata.annotations["container.apparmor.security.beta.kubernetes.io/*"]', like: [runtime/default, localhost/*, ""]}

- control: seLinuxOptions
  levels: *both
  allowedSince: {container_engine_t: 31}
  require:
    - path: $pod.spec.securityContext.seLinuxOptions.type
      <<: &containerTypes {oneOf: [container_t, container_init_t, container_kvm_t, container_engine_t, ""], optional: true}
    - {path: $pod.spec.securityContext.seLinuxOptions.user, <<: *empty}
    - {path: $pod.spec.securityContext.seLinuxOptions.role, <<: *empty}
    - {path: $container.securityContext.seLinuxOptions.type, <<: *containerTypes}
    - {path: $container.securityContext.seLinuxOptions.user, <<: *empty}
    - {path: $container.securityContext.seLinuxOptions.role, <<: *empty}

- control: sysctls
  levels: *both
  allowedSince:
    net.ipv4.ip_local_reserved_ports: 27
    net.ipv4.tcp_fin_timeout: 29
    net.ipv4.tcp_keepalive_intvl: 29
    net.ipv4.tcp_keepalive_probes: 29
    net.ipv4.tcp_keepalive_time: 29
    net.ipv4.tcp_rmem: 32
    net.ipv4.tcp_wmem: 32
    net.ipv4.tcp_notsent_lowat: 37
    net.ipv4.tcp_slow_start_after_idle: 37
  require:
    - path: $pod.spec.securityContext.sysctls[*].name
      oneOf:
        - kernel.shm_rmid_forced
        - net.ipv4.ip_local_port_range
        - net.ipv4.ip_local_reserved_ports
        - net.ipv4.ip_unprivileged_port_start
        - net.ipv4.ping_group_range
        - net.ipv4.tcp_fin_timeout
        - net.ipv4.tcp_keepalive_intvl
        - net.ipv4.tcp_keepalive_probes
        - net.ipv4.tcp_keepalive_time
        - net.ipv4.tcp_notsent_lowat
        - net.ipv4.tcp_rmem
        - net.ipv4.tcp_slow_start_after_idle
        - net.ipv4.tcp_syncookies
        - net.ipv4.tcp_wmem

- control: hostPathVolumes
  levels: [baseline]
  require: &noHostPath [{path: "$pod.spec.volumes[*].hostPath", present: false}]

- control: capabilities_baseline
  levels: [baseline]
  require:
    - path: $container.securityContext.capabilities.add[*]
      oneOf: [AUDIT_WRITE, CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, MKNOD, NET_BIND_SERVICE, SETFCAP, SETGID, SETPCAP, SETUID, SYS_CHROOT]

- control: procMount
  levels: [baseline]
  unlessSince: &userNamespace {since: 35, holds: {path: $pod.spec.hostUsers, equals: false}}
  require: &maskedProc [{path: $container.securityContext.procMount, equals: Default, optional: true}]

- control: seccompProfile_baseline
  levels: [baseline]
  require: &noOtherProfile
    - {path: $pod.spec.securityContext.seccompProfile.type, <<: *confined}
    - {path: $container.securityContext.seccompProfile.type, <<: *confined}

- control: restrictedVolumes
  levels: [restricted]
  also: hostPathVolumes
  require: *noHostPath

- control: restrictedVolumes
  levels: [restricted]
  require:
    - every: $pod.spec.volumes
      where: [{path: $it.hostPath, present: false}] # the entry above reports those
      require:
        - {path: $it, keys: {oneOf: [name, configMap, csi, downwardAPI, emptyDir, ephemeral, image, persistentVolumeClaim, projected, secret]}}

- control: allowPrivilegeEscalation
  levels: [restricted]
  unless: [&windows {path: $pod.spec.os.name, equals: windows}]
  require: [{path: $container.securityContext.allowPrivilegeEscalation, equals: false}]

- control: capabilities_restricted
  levels: [restricted]
  unless: [*windows]
  require: [{path: $container.securityContext.capabilities.drop, contains: ALL}]

- control: capabilities_restricted
  levels: [restricted]
  also: capabilities_baseline
  unless: [*windows]
  require: [{path: "$container.securityContext.capabilities.add[*]", equals: NET_BIND_SERVICE}]

- control: procMount_restricted
  levels: [restricted]
  also: procMount
  require: *maskedProc

- control: runAsNonRoot
  levels: [restricted]
  unlessSince: *userNamespace
  require:
    - {path: $pod.spec.securityContext.runAsNonRoot, equals: true, optional: true}
    - {path: $container.securityContext.runAsNonRoot, equals: true, optional: true}

- control: runAsNonRoot
  levels: [restricted]
  unless:
    - {path: $pod.spec.securityContext.runAsNonRoot, equals: true}
    - {path: $container.securityContext.runAsNonRoot, present: true}
  unlessSince: *userNamespace
  require: [{path: $container.securityContext.runAsNonRoot, equals: true}]
  hint: "spec.securityContext.runAsNonRoot: true"

- control: runAsUser
  levels: [restricted]
  unlessSince: *userNamespace
  require:
    - {path: $pod.spec.securityContext.runAsUser, noneOf: [0]}
    - {path: $container.securityContext.runAsUser, noneOf: [0]}

- control: seccompProfile_restricted
  levels: [restricted]
  also: seccompProfile_baseline
  unless: [*windows]
  require: *noOtherProfile

- control: seccompProfile_restricted
  levels: [restricted]
  unless:
    - {path: $pod.spec.securityContext.seccompProfile.type, oneOf: [RuntimeDefault, Localhost]}
    - {path: $container.securityContext.seccompProfile.type, present: true}
    - *windows
  require: [{path: $container.securityContext.seccompProfile.type, oneOf: [RuntimeDefault, Localhost]}]
  hint: "spec.securityContext.seccompProfile.type: RuntimeDefault"
