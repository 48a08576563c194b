/* Written by `make kinds`: do not edit. known_kinds.h describes the notation. */
RELEASE("1.34")
KIND("", "v1", "Binding", "bindings", "Binding", KIND_NAMESPACED)
KIND("", "v1", "ComponentStatus", "componentstatuses", "ComponentStatus", KIND_CLUSTER)
KIND("", "v1", "ConfigMap", "configmaps", "ConfigMap", KIND_NAMESPACED)
KIND("", "v1", "Endpoints", "endpoints", "Endpoints", KIND_NAMESPACED)
KIND("", "v1", "Event", "events", "core.v1.Event", KIND_NAMESPACED)
KIND("", "v1", "LimitRange", "limitranges", "LimitRange", KIND_NAMESPACED)
KIND("", "v1", "Namespace", "namespaces", "Namespace", KIND_CLUSTER)
KIND("", "v1", "Node", "nodes", "Node", KIND_CLUSTER)
KIND("", "v1", "NodeProxyOptions", "", "any", KIND_CLUSTER)
KIND("", "v1", "PersistentVolume", "persistentvolumes", "PersistentVolume", KIND_CLUSTER)
KIND("", "v1", "PersistentVolumeClaim", "persistentvolumeclaims", "PersistentVolumeClaim", KIND_NAMESPACED)
KIND("", "v1", "Pod", "pods", "Pod", KIND_NAMESPACED)
KIND("", "v1", "PodAttachOptions", "", "any", KIND_NAMESPACED)
KIND("", "v1", "PodExecOptions", "", "any", KIND_NAMESPACED)
KIND("", "v1", "PodPortForwardOptions", "", "any", KIND_NAMESPACED)
KIND("", "v1", "PodProxyOptions", "", "any", KIND_NAMESPACED)
KIND("", "v1", "PodTemplate", "podtemplates", "PodTemplate", KIND_NAMESPACED)
KIND("", "v1", "ReplicationController", "replicationcontrollers", "ReplicationController", KIND_NAMESPACED | KIND_SCALES)
KIND("", "v1", "ResourceQuota", "resourcequotas", "ResourceQuota", KIND_NAMESPACED)
KIND("", "v1", "Secret", "secrets", "Secret", KIND_NAMESPACED)
KIND("", "v1", "Service", "services", "Service", KIND_NAMESPACED)
KIND("", "v1", "ServiceAccount", "serviceaccounts", "ServiceAccount", KIND_NAMESPACED)
KIND("", "v1", "ServiceProxyOptions", "", "any", KIND_NAMESPACED)
KIND("admissionregistration.k8s.io", "v1", "MutatingWebhookConfiguration", "mutatingwebhookconfigurations", "MutatingWebhookConfiguration", KIND_CLUSTER)
KIND("admissionregistration.k8s.io", "v1", "ValidatingAdmissionPolicy", "validatingadmissionpolicies", "ValidatingAdmissionPolicy", KIND_CLUSTER)
KIND("admissionregistration.k8s.io", "v1", "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings", "ValidatingAdmissionPolicyBinding", KIND_CLUSTER)
KIND("admissionregistration.k8s.io", "v1", "ValidatingWebhookConfiguration", "validatingwebhookconfigurations", "ValidatingWebhookConfiguration", KIND_CLUSTER)
KIND("apiextensions.k8s.io", "v1", "CustomResourceDefinition", "customresourcedefinitions", "CustomResourceDefinition", KIND_CLUSTER)
KIND("apiregistration.k8s.io", "v1", "APIService", "apiservices", "APIService", KIND_CLUSTER)
KIND("apps", "v1", "ControllerRevision", "controllerrevisions", "ControllerRevision", KIND_NAMESPACED)
KIND("apps", "v1", "DaemonSet", "daemonsets", "DaemonSet", KIND_NAMESPACED)
KIND("apps", "v1", "Deployment", "deployments", "Deployment", KIND_NAMESPACED | KIND_SCALES)
KIND("apps", "v1", "ReplicaSet", "replicasets", "ReplicaSet", KIND_NAMESPACED | KIND_SCALES)
KIND("apps", "v1", "StatefulSet", "statefulsets", "StatefulSet", KIND_NAMESPACED | KIND_SCALES)
KIND("authentication.k8s.io", "v1", "SelfSubjectReview", "selfsubjectreviews", "SelfSubjectReview", KIND_CLUSTER)
KIND("authentication.k8s.io", "v1", "TokenRequest", "", "authentication.v1.TokenRequest", KIND_NAMESPACED)
KIND("authentication.k8s.io", "v1", "TokenReview", "tokenreviews", "TokenReview", KIND_CLUSTER)
KIND("authorization.k8s.io", "v1", "LocalSubjectAccessReview", "localsubjectaccessreviews", "LocalSubjectAccessReview", KIND_NAMESPACED)
KIND("authorization.k8s.io", "v1", "SelfSubjectAccessReview", "selfsubjectaccessreviews", "SelfSubjectAccessReview", KIND_CLUSTER)
KIND("authorization.k8s.io", "v1", "SelfSubjectRulesReview", "selfsubjectrulesreviews", "SelfSubjectRulesReview", KIND_CLUSTER)
KIND("authorization.k8s.io", "v1", "SubjectAccessReview", "subjectaccessreviews", "SubjectAccessReview", KIND_CLUSTER)
KIND("autoscaling", "v1", "HorizontalPodAutoscaler", "horizontalpodautoscalers", "autoscaling.v1.HorizontalPodAutoscaler", KIND_NAMESPACED)
KIND("autoscaling", "v1", "Scale", "", "Scale", KIND_NAMESPACED)
KIND("autoscaling", "v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers", "autoscaling.v2.HorizontalPodAutoscaler", KIND_NAMESPACED)
KIND("batch", "v1", "CronJob", "cronjobs", "CronJob", KIND_NAMESPACED)
KIND("batch", "v1", "Job", "jobs", "Job", KIND_NAMESPACED)
KIND("certificates.k8s.io", "v1", "CertificateSigningRequest", "certificatesigningrequests", "CertificateSigningRequest", KIND_CLUSTER)
KIND("coordination.k8s.io", "v1", "Lease", "leases", "Lease", KIND_NAMESPACED)
KIND("discovery.k8s.io", "v1", "EndpointSlice", "endpointslices", "EndpointSlice", KIND_NAMESPACED)
KIND("events.k8s.io", "v1", "Event", "events", "events.v1.Event", KIND_NAMESPACED)
KIND("flowcontrol.apiserver.k8s.io", "v1", "FlowSchema", "flowschemas", "FlowSchema", KIND_CLUSTER)
KIND("flowcontrol.apiserver.k8s.io", "v1", "PriorityLevelConfiguration", "prioritylevelconfigurations", "PriorityLevelConfiguration", KIND_CLUSTER)
KIND("networking.k8s.io", "v1", "IPAddress", "ipaddresses", "IPAddress", KIND_CLUSTER)
KIND("networking.k8s.io", "v1", "Ingress", "ingresses", "Ingress", KIND_NAMESPACED)
KIND("networking.k8s.io", "v1", "IngressClass", "ingressclasses", "IngressClass", KIND_CLUSTER)
KIND("networking.k8s.io", "v1", "NetworkPolicy", "networkpolicies", "NetworkPolicy", KIND_NAMESPACED)
KIND("networking.k8s.io", "v1", "ServiceCIDR", "servicecidrs", "ServiceCIDR", KIND_CLUSTER)
KIND("node.k8s.io", "v1", "RuntimeClass", "runtimeclasses", "RuntimeClass", KIND_CLUSTER)
KIND("policy", "v1", "Eviction", "", "Eviction", KIND_NAMESPACED)
KIND("policy", "v1", "PodDisruptionBudget", "poddisruptionbudgets", "PodDisruptionBudget", KIND_NAMESPACED)
KIND("rbac.authorization.k8s.io", "v1", "ClusterRole", "clusterroles", "ClusterRole", KIND_CLUSTER)
KIND("rbac.authorization.k8s.io", "v1", "ClusterRoleBinding", "clusterrolebindings", "ClusterRoleBinding", KIND_CLUSTER)
KIND("rbac.authorization.k8s.io", "v1", "Role", "roles", "Role", KIND_NAMESPACED)
KIND("rbac.authorization.k8s.io", "v1", "RoleBinding", "rolebindings", "RoleBinding", KIND_NAMESPACED)
KIND("resource.k8s.io", "v1", "DeviceClass", "deviceclasses", "DeviceClass", KIND_CLUSTER)
KIND("resource.k8s.io", "v1", "ResourceClaim", "resourceclaims", "resource.v1.ResourceClaim", KIND_NAMESPACED)
KIND("resource.k8s.io", "v1", "ResourceClaimTemplate", "resourceclaimtemplates", "ResourceClaimTemplate", KIND_NAMESPACED)
KIND("resource.k8s.io", "v1", "ResourceSlice", "resourceslices", "ResourceSlice", KIND_CLUSTER)
KIND("scheduling.k8s.io", "v1", "PriorityClass", "priorityclasses", "PriorityClass", KIND_CLUSTER)
KIND("storage.k8s.io", "v1", "CSIDriver", "csidrivers", "CSIDriver", KIND_CLUSTER)
KIND("storage.k8s.io", "v1", "CSINode", "csinodes", "CSINode", KIND_CLUSTER)
KIND("storage.k8s.io", "v1", "CSIStorageCapacity", "csistoragecapacities", "CSIStorageCapacity", KIND_NAMESPACED)
KIND("storage.k8s.io", "v1", "StorageClass", "storageclasses", "StorageClass", KIND_CLUSTER)
KIND("storage.k8s.io", "v1", "VolumeAttachment", "volumeattachments", "VolumeAttachment", KIND_CLUSTER)
KIND("storage.k8s.io", "v1", "VolumeAttributesClass", "volumeattributesclasses", "VolumeAttributesClass", KIND_CLUSTER)
TYPE("APIGroup", "apiVersion=string kind=string name=string preferredVersion=GroupVersionForDiscovery "
     "serverAddressByClientCIDRs=[]ServerAddressByClientCIDR versions=[]GroupVersionForDiscovery ")
TYPE("APIGroupList", "apiVersion=string groups=[]APIGroup kind=string ")
TYPE("APIResource", "categories=[]string group=string kind=string name=string namespaced=boolean "
     "shortNames=[]string singularName=string storageVersionHash=string verbs=[]string version=string ")
TYPE("APIResourceList", "apiVersion=string groupVersion=string kind=string resources=[]APIResource ")
TYPE("APIService", "apiVersion=string kind=string metadata=ObjectMeta spec=APIServiceSpec "
     "status=APIServiceStatus ")
TYPE("APIServiceCondition", "lastTransitionTime=string message=string reason=string status=string type=string ")
TYPE("APIServiceSpec", "caBundle=string group=string groupPriorityMinimum=integer "
     "insecureSkipTLSVerify=boolean service=apiregistration.v1.ServiceReference version=string "
     "versionPriority=integer ")
TYPE("APIServiceStatus", "conditions=[]APIServiceCondition ")
TYPE("APIVersions", "apiVersion=string kind=string serverAddressByClientCIDRs=[]ServerAddressByClientCIDR "
     "versions=[]string ")
TYPE("AWSElasticBlockStoreVolumeSource", "fsType=string partition=integer readOnly=boolean volumeID=string ")
TYPE("Affinity", "nodeAffinity=NodeAffinity podAffinity=PodAffinity podAntiAffinity=PodAntiAffinity ")
TYPE("AggregationRule", "clusterRoleSelectors=[]LabelSelector ")
TYPE("AllocatedDeviceStatus", "conditions=[]Condition data=any device=string driver=string "
     "networkData=NetworkDeviceData pool=string shareID=string ")
TYPE("AllocationResult", "allocationTimestamp=string devices=DeviceAllocationResult nodeSelector=NodeSelector ")
TYPE("AppArmorProfile", "localhostProfile=string type=string ")
TYPE("AttachedVolume", "devicePath=string name=string ")
TYPE("AuditAnnotation", "key=string valueExpression=string ")
TYPE("AzureDiskVolumeSource", "cachingMode=string diskName=string diskURI=string fsType=string kind=string "
     "readOnly=boolean ")
TYPE("AzureFilePersistentVolumeSource", "readOnly=boolean secretName=string secretNamespace=string "
     "shareName=string ")
TYPE("AzureFileVolumeSource", "readOnly=boolean secretName=string shareName=string ")
TYPE("Binding", "apiVersion=string kind=string metadata=ObjectMeta target=ObjectReference ")
TYPE("BoundObjectReference", "apiVersion=string kind=string name=string uid=string ")
TYPE("CELDeviceSelector", "expression=string ")
TYPE("CSIDriver", "apiVersion=string kind=string metadata=ObjectMeta spec=CSIDriverSpec ")
TYPE("CSIDriverSpec", "attachRequired=boolean fsGroupPolicy=string nodeAllocatableUpdatePeriodSeconds=integer "
     "podInfoOnMount=boolean requiresRepublish=boolean seLinuxMount=boolean storageCapacity=boolean "
     "tokenRequests=[]storage.v1.TokenRequest volumeLifecycleModes=[]string ")
TYPE("CSINode", "apiVersion=string kind=string metadata=ObjectMeta spec=CSINodeSpec ")
TYPE("CSINodeDriver", "allocatable=VolumeNodeResources name=string nodeID=string topologyKeys=[]string ")
TYPE("CSINodeSpec", "drivers=[]CSINodeDriver ")
TYPE("CSIPersistentVolumeSource", "controllerExpandSecretRef=SecretReference "
     "controllerPublishSecretRef=SecretReference driver=string fsType=string nodeExpandSecretRef=SecretReference "
     "nodePublishSecretRef=SecretReference nodeStageSecretRef=SecretReference readOnly=boolean "
     "volumeAttributes={}string volumeHandle=string ")
TYPE("CSIStorageCapacity", "apiVersion=string capacity=scalar kind=string maximumVolumeSize=scalar "
     "metadata=ObjectMeta nodeTopology=LabelSelector storageClassName=string ")
TYPE("CSIVolumeSource", "driver=string fsType=string nodePublishSecretRef=LocalObjectReference "
     "readOnly=boolean volumeAttributes={}string ")
TYPE("Capabilities", "add=[]string drop=[]string ")
TYPE("CapacityRequestPolicy", "default=scalar validRange=CapacityRequestPolicyRange validValues=[]scalar ")
TYPE("CapacityRequestPolicyRange", "max=scalar min=scalar step=scalar ")
TYPE("CapacityRequirements", "requests={}scalar ")
TYPE("CephFSPersistentVolumeSource", "monitors=[]string path=string readOnly=boolean secretFile=string "
     "secretRef=SecretReference user=string ")
TYPE("CephFSVolumeSource", "monitors=[]string path=string readOnly=boolean secretFile=string "
     "secretRef=LocalObjectReference user=string ")
TYPE("CertificateSigningRequest", "apiVersion=string kind=string metadata=ObjectMeta "
     "spec=CertificateSigningRequestSpec status=CertificateSigningRequestStatus ")
TYPE("CertificateSigningRequestCondition", "lastTransitionTime=string lastUpdateTime=string message=string "
     "reason=string status=string type=string ")
TYPE("CertificateSigningRequestSpec", "expirationSeconds=integer extra={}[]string groups=[]string "
     "request=string signerName=string uid=string usages=[]string username=string ")
TYPE("CertificateSigningRequestStatus", "certificate=string conditions=[]CertificateSigningRequestCondition ")
TYPE("CinderPersistentVolumeSource", "fsType=string readOnly=boolean secretRef=SecretReference volumeID=string ")
TYPE("CinderVolumeSource", "fsType=string readOnly=boolean secretRef=LocalObjectReference volumeID=string ")
TYPE("ClientIPConfig", "timeoutSeconds=integer ")
TYPE("ClusterRole", "aggregationRule=AggregationRule apiVersion=string kind=string metadata=ObjectMeta "
     "rules=[]PolicyRule ")
TYPE("ClusterRoleBinding", "apiVersion=string kind=string metadata=ObjectMeta roleRef=RoleRef "
     "subjects=[]rbac.v1.Subject ")
TYPE("ClusterTrustBundleProjection", "labelSelector=LabelSelector name=string optional=boolean path=string "
     "signerName=string ")
TYPE("ComponentCondition", "error=string message=string status=string type=string ")
TYPE("ComponentStatus", "apiVersion=string conditions=[]ComponentCondition kind=string metadata=ObjectMeta ")
TYPE("Condition", "lastTransitionTime=string message=string observedGeneration=integer reason=string "
     "status=string type=string ")
TYPE("ConfigMap", "apiVersion=string binaryData={}string data={}string immutable=boolean kind=string "
     "metadata=ObjectMeta ")
TYPE("ConfigMapEnvSource", "name=string optional=boolean ")
TYPE("ConfigMapKeySelector", "key=string name=string optional=boolean ")
TYPE("ConfigMapNodeConfigSource", "kubeletConfigKey=string name=string namespace=string resourceVersion=string "
     "uid=string ")
TYPE("ConfigMapProjection", "items=[]KeyToPath name=string optional=boolean ")
TYPE("ConfigMapVolumeSource", "defaultMode=integer items=[]KeyToPath name=string optional=boolean ")
TYPE("Container", "args=[]string command=[]string env=[]EnvVar envFrom=[]EnvFromSource image=string "
     "imagePullPolicy=string lifecycle=Lifecycle livenessProbe=Probe name=string ports=[]ContainerPort "
     "readinessProbe=Probe resizePolicy=[]ContainerResizePolicy resources=ResourceRequirements restartPolicy=string "
     "restartPolicyRules=[]ContainerRestartRule securityContext=SecurityContext startupProbe=Probe stdin=boolean "
     "stdinOnce=boolean terminationMessagePath=string terminationMessagePolicy=string tty=boolean "
     "volumeDevices=[]VolumeDevice volumeMounts=[]VolumeMount workingDir=string ")
TYPE("ContainerExtendedResourceRequest", "containerName=string requestName=string resourceName=string ")
TYPE("ContainerImage", "names=[]string sizeBytes=integer ")
TYPE("ContainerPort", "containerPort=integer hostIP=string hostPort=integer name=string protocol=string ")
TYPE("ContainerResizePolicy", "resourceName=string restartPolicy=string ")
TYPE("ContainerResourceMetricSource", "container=string name=string target=MetricTarget ")
TYPE("ContainerResourceMetricStatus", "container=string current=MetricValueStatus name=string ")
TYPE("ContainerRestartRule", "action=string exitCodes=ContainerRestartRuleOnExitCodes ")
TYPE("ContainerRestartRuleOnExitCodes", "operator=string values=[]integer ")
TYPE("ContainerState", "running=ContainerStateRunning terminated=ContainerStateTerminated "
     "waiting=ContainerStateWaiting ")
TYPE("ContainerStateRunning", "startedAt=string ")
TYPE("ContainerStateTerminated", "containerID=string exitCode=integer finishedAt=string message=string "
     "reason=string signal=integer startedAt=string ")
TYPE("ContainerStateWaiting", "message=string reason=string ")
TYPE("ContainerStatus", "allocatedResources={}scalar allocatedResourcesStatus=[]ResourceStatus "
     "containerID=string image=string imageID=string lastState=ContainerState name=string ready=boolean "
     "resources=ResourceRequirements restartCount=integer started=boolean state=ContainerState stopSignal=string "
     "user=ContainerUser volumeMounts=[]VolumeMountStatus ")
TYPE("ContainerUser", "linux=LinuxContainerUser ")
TYPE("ControllerRevision", "apiVersion=string data=any kind=string metadata=ObjectMeta revision=integer ")
TYPE("Counter", "value=scalar ")
TYPE("CounterSet", "counters={}Counter name=string ")
TYPE("CronJob", "apiVersion=string kind=string metadata=ObjectMeta spec=CronJobSpec status=CronJobStatus ")
TYPE("CronJobSpec", "concurrencyPolicy=string failedJobsHistoryLimit=integer jobTemplate=JobTemplateSpec "
     "schedule=string startingDeadlineSeconds=integer successfulJobsHistoryLimit=integer suspend=boolean "
     "timeZone=string ")
TYPE("CronJobStatus", "active=[]ObjectReference lastScheduleTime=string lastSuccessfulTime=string ")
TYPE("CustomResourceColumnDefinition", "description=string format=string jsonPath=string name=string "
     "priority=integer type=string ")
TYPE("CustomResourceConversion", "strategy=string webhook=WebhookConversion ")
TYPE("CustomResourceDefinition", "apiVersion=string kind=string metadata=ObjectMeta "
     "spec=CustomResourceDefinitionSpec status=CustomResourceDefinitionStatus ")
TYPE("CustomResourceDefinitionCondition", "lastTransitionTime=string message=string reason=string "
     "status=string type=string ")
TYPE("CustomResourceDefinitionNames", "categories=[]string kind=string listKind=string plural=string "
     "shortNames=[]string singular=string ")
TYPE("CustomResourceDefinitionSpec", "conversion=CustomResourceConversion group=string "
     "names=CustomResourceDefinitionNames preserveUnknownFields=boolean scope=string "
     "versions=[]CustomResourceDefinitionVersion ")
TYPE("CustomResourceDefinitionStatus", "acceptedNames=CustomResourceDefinitionNames "
     "conditions=[]CustomResourceDefinitionCondition storedVersions=[]string ")
TYPE("CustomResourceDefinitionVersion", "additionalPrinterColumns=[]CustomResourceColumnDefinition "
     "deprecated=boolean deprecationWarning=string name=string schema=CustomResourceValidation "
     "selectableFields=[]SelectableField served=boolean storage=boolean subresources=CustomResourceSubresources ")
TYPE("CustomResourceSubresourceScale", "labelSelectorPath=string specReplicasPath=string "
     "statusReplicasPath=string ")
TYPE("CustomResourceSubresources", "scale=CustomResourceSubresourceScale status=any ")
TYPE("CustomResourceValidation", "openAPIV3Schema=JSONSchemaProps ")
TYPE("DaemonEndpoint", "Port=integer ")
TYPE("DaemonSet", "apiVersion=string kind=string metadata=ObjectMeta spec=DaemonSetSpec status=DaemonSetStatus ")
TYPE("DaemonSetCondition", "lastTransitionTime=string message=string reason=string status=string type=string ")
TYPE("DaemonSetSpec", "minReadySeconds=integer revisionHistoryLimit=integer selector=LabelSelector "
     "template=PodTemplateSpec updateStrategy=DaemonSetUpdateStrategy ")
TYPE("DaemonSetStatus", "collisionCount=integer conditions=[]DaemonSetCondition currentNumberScheduled=integer "
     "desiredNumberScheduled=integer numberAvailable=integer numberMisscheduled=integer numberReady=integer "
     "numberUnavailable=integer observedGeneration=integer updatedNumberScheduled=integer ")
TYPE("DaemonSetUpdateStrategy", "rollingUpdate=RollingUpdateDaemonSet type=string ")
TYPE("DeleteOptions", "apiVersion=string dryRun=[]string gracePeriodSeconds=integer "
     "ignoreStoreReadErrorWithClusterBreakingPotential=boolean kind=string orphanDependents=boolean "
     "preconditions=Preconditions propagationPolicy=string ")
TYPE("Deployment", "apiVersion=string kind=string metadata=ObjectMeta spec=DeploymentSpec "
     "status=DeploymentStatus ")
TYPE("DeploymentCondition", "lastTransitionTime=string lastUpdateTime=string message=string reason=string "
     "status=string type=string ")
TYPE("DeploymentSpec", "minReadySeconds=integer paused=boolean progressDeadlineSeconds=integer "
     "replicas=integer revisionHistoryLimit=integer selector=LabelSelector strategy=DeploymentStrategy "
     "template=PodTemplateSpec ")
TYPE("DeploymentStatus", "availableReplicas=integer collisionCount=integer conditions=[]DeploymentCondition "
     "observedGeneration=integer readyReplicas=integer replicas=integer terminatingReplicas=integer "
     "unavailableReplicas=integer updatedReplicas=integer ")
TYPE("DeploymentStrategy", "rollingUpdate=RollingUpdateDeployment type=string ")
TYPE("Device", "allNodes=boolean allowMultipleAllocations=boolean attributes={}DeviceAttribute "
     "bindingConditions=[]string bindingFailureConditions=[]string bindsToNode=boolean capacity={}DeviceCapacity "
     "consumesCounters=[]DeviceCounterConsumption name=string nodeName=string nodeSelector=NodeSelector "
     "taints=[]DeviceTaint ")
TYPE("DeviceAllocationConfiguration", "opaque=OpaqueDeviceConfiguration requests=[]string source=string ")
TYPE("DeviceAllocationResult", "config=[]DeviceAllocationConfiguration results=[]DeviceRequestAllocationResult ")
TYPE("DeviceAttribute", "bool=boolean int=integer string=string version=string ")
TYPE("DeviceCapacity", "requestPolicy=CapacityRequestPolicy value=scalar ")
TYPE("DeviceClaim", "config=[]DeviceClaimConfiguration constraints=[]DeviceConstraint requests=[]DeviceRequest ")
TYPE("DeviceClaimConfiguration", "opaque=OpaqueDeviceConfiguration requests=[]string ")
TYPE("DeviceClass", "apiVersion=string kind=string metadata=ObjectMeta spec=DeviceClassSpec ")
TYPE("DeviceClassConfiguration", "opaque=OpaqueDeviceConfiguration ")
TYPE("DeviceClassSpec", "config=[]DeviceClassConfiguration extendedResourceName=string "
     "selectors=[]DeviceSelector ")
TYPE("DeviceConstraint", "distinctAttribute=string matchAttribute=string requests=[]string ")
TYPE("DeviceCounterConsumption", "counterSet=string counters={}Counter ")
TYPE("DeviceRequest", "exactly=ExactDeviceRequest firstAvailable=[]DeviceSubRequest name=string ")
TYPE("DeviceRequestAllocationResult", "adminAccess=boolean bindingConditions=[]string "
     "bindingFailureConditions=[]string consumedCapacity={}scalar device=string driver=string pool=string "
     "request=string shareID=string tolerations=[]DeviceToleration ")
TYPE("DeviceSelector", "cel=CELDeviceSelector ")
TYPE("DeviceSubRequest", "allocationMode=string capacity=CapacityRequirements count=integer "
     "deviceClassName=string name=string selectors=[]DeviceSelector tolerations=[]DeviceToleration ")
TYPE("DeviceTaint", "effect=string key=string timeAdded=string value=string ")
TYPE("DeviceToleration", "effect=string key=string operator=string tolerationSeconds=integer value=string ")
TYPE("DownwardAPIProjection", "items=[]DownwardAPIVolumeFile ")
TYPE("DownwardAPIVolumeFile", "fieldRef=ObjectFieldSelector mode=integer path=string "
     "resourceFieldRef=ResourceFieldSelector ")
TYPE("DownwardAPIVolumeSource", "defaultMode=integer items=[]DownwardAPIVolumeFile ")
TYPE("EmptyDirVolumeSource", "medium=string sizeLimit=scalar ")
TYPE("Endpoint", "addresses=[]string conditions=EndpointConditions deprecatedTopology={}string "
     "hints=EndpointHints hostname=string nodeName=string targetRef=ObjectReference zone=string ")
TYPE("EndpointAddress", "hostname=string ip=string nodeName=string targetRef=ObjectReference ")
TYPE("EndpointConditions", "ready=boolean serving=boolean terminating=boolean ")
TYPE("EndpointHints", "forNodes=[]ForNode forZones=[]ForZone ")
TYPE("EndpointSlice", "addressType=string apiVersion=string endpoints=[]Endpoint kind=string "
     "metadata=ObjectMeta ports=[]discovery.v1.EndpointPort ")
TYPE("EndpointSubset", "addresses=[]EndpointAddress notReadyAddresses=[]EndpointAddress "
     "ports=[]core.v1.EndpointPort ")
TYPE("Endpoints", "apiVersion=string kind=string metadata=ObjectMeta subsets=[]EndpointSubset ")
TYPE("EnvFromSource", "configMapRef=ConfigMapEnvSource prefix=string secretRef=SecretEnvSource ")
TYPE("EnvVar", "name=string value=string valueFrom=EnvVarSource ")
TYPE("EnvVarSource", "configMapKeyRef=ConfigMapKeySelector fieldRef=ObjectFieldSelector "
     "fileKeyRef=FileKeySelector resourceFieldRef=ResourceFieldSelector secretKeyRef=SecretKeySelector ")
TYPE("EphemeralContainer", "args=[]string command=[]string env=[]EnvVar envFrom=[]EnvFromSource image=string "
     "imagePullPolicy=string lifecycle=Lifecycle livenessProbe=Probe name=string ports=[]ContainerPort "
     "readinessProbe=Probe resizePolicy=[]ContainerResizePolicy resources=ResourceRequirements restartPolicy=string "
     "restartPolicyRules=[]ContainerRestartRule securityContext=SecurityContext startupProbe=Probe stdin=boolean "
     "stdinOnce=boolean targetContainerName=string terminationMessagePath=string terminationMessagePolicy=string "
     "tty=boolean volumeDevices=[]VolumeDevice volumeMounts=[]VolumeMount workingDir=string ")
TYPE("EphemeralVolumeSource", "volumeClaimTemplate=PersistentVolumeClaimTemplate ")
TYPE("EventSource", "component=string host=string ")
TYPE("Eviction", "apiVersion=string deleteOptions=DeleteOptions kind=string metadata=ObjectMeta ")
TYPE("ExactDeviceRequest", "adminAccess=boolean allocationMode=string capacity=CapacityRequirements "
     "count=integer deviceClassName=string selectors=[]DeviceSelector tolerations=[]DeviceToleration ")
TYPE("ExecAction", "command=[]string ")
TYPE("ExemptPriorityLevelConfiguration", "lendablePercent=integer nominalConcurrencyShares=integer ")
TYPE("ExpressionWarning", "fieldRef=string warning=string ")
TYPE("ExternalDocumentation", "description=string url=string ")
TYPE("ExternalMetricSource", "metric=MetricIdentifier target=MetricTarget ")
TYPE("ExternalMetricStatus", "current=MetricValueStatus metric=MetricIdentifier ")
TYPE("FCVolumeSource", "fsType=string lun=integer readOnly=boolean targetWWNs=[]string wwids=[]string ")
TYPE("FieldSelectorAttributes", "rawSelector=string requirements=[]FieldSelectorRequirement ")
TYPE("FieldSelectorRequirement", "key=string operator=string values=[]string ")
TYPE("FileKeySelector", "key=string optional=boolean path=string volumeName=string ")
TYPE("FlexPersistentVolumeSource", "driver=string fsType=string options={}string readOnly=boolean "
     "secretRef=SecretReference ")
TYPE("FlexVolumeSource", "driver=string fsType=string options={}string readOnly=boolean "
     "secretRef=LocalObjectReference ")
TYPE("FlockerVolumeSource", "datasetName=string datasetUUID=string ")
TYPE("FlowDistinguisherMethod", "type=string ")
TYPE("FlowSchema", "apiVersion=string kind=string metadata=ObjectMeta spec=FlowSchemaSpec "
     "status=FlowSchemaStatus ")
TYPE("FlowSchemaCondition", "lastTransitionTime=string message=string reason=string status=string type=string ")
TYPE("FlowSchemaSpec", "distinguisherMethod=FlowDistinguisherMethod matchingPrecedence=integer "
     "priorityLevelConfiguration=PriorityLevelConfigurationReference rules=[]PolicyRulesWithSubjects ")
TYPE("FlowSchemaStatus", "conditions=[]FlowSchemaCondition ")
TYPE("ForNode", "name=string ")
TYPE("ForZone", "name=string ")
TYPE("GCEPersistentDiskVolumeSource", "fsType=string partition=integer pdName=string readOnly=boolean ")
TYPE("GRPCAction", "port=integer service=string ")
TYPE("GitRepoVolumeSource", "directory=string repository=string revision=string ")
TYPE("GlusterfsPersistentVolumeSource", "endpoints=string endpointsNamespace=string path=string "
     "readOnly=boolean ")
TYPE("GlusterfsVolumeSource", "endpoints=string path=string readOnly=boolean ")
TYPE("GroupSubject", "name=string ")
TYPE("GroupVersionForDiscovery", "groupVersion=string version=string ")
TYPE("HPAScalingPolicy", "periodSeconds=integer type=string value=integer ")
TYPE("HPAScalingRules", "policies=[]HPAScalingPolicy selectPolicy=string stabilizationWindowSeconds=integer "
     "tolerance=scalar ")
TYPE("HTTPGetAction", "host=string httpHeaders=[]HTTPHeader path=string port=scalar scheme=string ")
TYPE("HTTPHeader", "name=string value=string ")
TYPE("HTTPIngressPath", "backend=IngressBackend path=string pathType=string ")
TYPE("HTTPIngressRuleValue", "paths=[]HTTPIngressPath ")
TYPE("HorizontalPodAutoscalerBehavior", "scaleDown=HPAScalingRules scaleUp=HPAScalingRules ")
TYPE("HorizontalPodAutoscalerCondition", "lastTransitionTime=string message=string reason=string status=string "
     "type=string ")
TYPE("HostAlias", "hostnames=[]string ip=string ")
TYPE("HostIP", "ip=string ")
TYPE("HostPathVolumeSource", "path=string type=string ")
TYPE("IPAddress", "apiVersion=string kind=string metadata=ObjectMeta spec=IPAddressSpec ")
TYPE("IPAddressSpec", "parentRef=ParentReference ")
TYPE("IPBlock", "cidr=string except=[]string ")
TYPE("ISCSIPersistentVolumeSource", "chapAuthDiscovery=boolean chapAuthSession=boolean fsType=string "
     "initiatorName=string iqn=string iscsiInterface=string lun=integer portals=[]string readOnly=boolean "
     "secretRef=SecretReference targetPortal=string ")
TYPE("ISCSIVolumeSource", "chapAuthDiscovery=boolean chapAuthSession=boolean fsType=string "
     "initiatorName=string iqn=string iscsiInterface=string lun=integer portals=[]string readOnly=boolean "
     "secretRef=LocalObjectReference targetPortal=string ")
TYPE("ImageVolumeSource", "pullPolicy=string reference=string ")
TYPE("Info", "buildDate=string compiler=string emulationMajor=string emulationMinor=string gitCommit=string "
     "gitTreeState=string gitVersion=string goVersion=string major=string minCompatibilityMajor=string "
     "minCompatibilityMinor=string minor=string platform=string ")
TYPE("Ingress", "apiVersion=string kind=string metadata=ObjectMeta spec=IngressSpec status=IngressStatus ")
TYPE("IngressBackend", "resource=TypedLocalObjectReference service=IngressServiceBackend ")
TYPE("IngressClass", "apiVersion=string kind=string metadata=ObjectMeta spec=IngressClassSpec ")
TYPE("IngressClassParametersReference", "apiGroup=string kind=string name=string namespace=string scope=string ")
TYPE("IngressClassSpec", "controller=string parameters=IngressClassParametersReference ")
TYPE("IngressLoadBalancerIngress", "hostname=string ip=string ports=[]IngressPortStatus ")
TYPE("IngressLoadBalancerStatus", "ingress=[]IngressLoadBalancerIngress ")
TYPE("IngressPortStatus", "error=string port=integer protocol=string ")
TYPE("IngressRule", "host=string http=HTTPIngressRuleValue ")
TYPE("IngressServiceBackend", "name=string port=ServiceBackendPort ")
TYPE("IngressSpec", "defaultBackend=IngressBackend ingressClassName=string rules=[]IngressRule "
     "tls=[]IngressTLS ")
TYPE("IngressStatus", "loadBalancer=IngressLoadBalancerStatus ")
TYPE("IngressTLS", "hosts=[]string secretName=string ")
TYPE("JSONSchemaProps", "$ref=string $schema=string additionalItems=any additionalProperties=any "
     "allOf=[]JSONSchemaProps anyOf=[]JSONSchemaProps default=any definitions={}JSONSchemaProps dependencies={}any "
     "description=string enum=[]any example=any exclusiveMaximum=boolean exclusiveMinimum=boolean "
     "externalDocs=ExternalDocumentation format=string id=string items=any maxItems=integer maxLength=integer "
     "maxProperties=integer maximum=number minItems=integer minLength=integer minProperties=integer minimum=number "
     "multipleOf=number not=JSONSchemaProps nullable=boolean oneOf=[]JSONSchemaProps pattern=string "
     "patternProperties={}JSONSchemaProps properties={}JSONSchemaProps required=[]string title=string type=string "
     "uniqueItems=boolean x-kubernetes-embedded-resource=boolean x-kubernetes-int-or-string=boolean "
     "x-kubernetes-list-map-keys=[]string x-kubernetes-list-type=string x-kubernetes-map-type=string "
     "x-kubernetes-preserve-unknown-fields=boolean x-kubernetes-validations=[]ValidationRule ")
TYPE("Job", "apiVersion=string kind=string metadata=ObjectMeta spec=JobSpec status=JobStatus ")
TYPE("JobCondition", "lastProbeTime=string lastTransitionTime=string message=string reason=string "
     "status=string type=string ")
TYPE("JobSpec", "activeDeadlineSeconds=integer backoffLimit=integer backoffLimitPerIndex=integer "
     "completionMode=string completions=integer managedBy=string manualSelector=boolean maxFailedIndexes=integer "
     "parallelism=integer podFailurePolicy=PodFailurePolicy podReplacementPolicy=string selector=LabelSelector "
     "successPolicy=SuccessPolicy suspend=boolean template=PodTemplateSpec ttlSecondsAfterFinished=integer ")
TYPE("JobStatus", "active=integer completedIndexes=string completionTime=string conditions=[]JobCondition "
     "failed=integer failedIndexes=string ready=integer startTime=string succeeded=integer terminating=integer "
     "uncountedTerminatedPods=UncountedTerminatedPods ")
TYPE("JobTemplateSpec", "metadata=ObjectMeta spec=JobSpec ")
TYPE("KeyToPath", "key=string mode=integer path=string ")
TYPE("LabelSelector", "matchExpressions=[]LabelSelectorRequirement matchLabels={}string ")
TYPE("LabelSelectorAttributes", "rawSelector=string requirements=[]LabelSelectorRequirement ")
TYPE("LabelSelectorRequirement", "key=string operator=string values=[]string ")
TYPE("Lease", "apiVersion=string kind=string metadata=ObjectMeta spec=LeaseSpec ")
TYPE("LeaseSpec", "acquireTime=string holderIdentity=string leaseDurationSeconds=integer "
     "leaseTransitions=integer preferredHolder=string renewTime=string strategy=string ")
TYPE("Lifecycle", "postStart=LifecycleHandler preStop=LifecycleHandler stopSignal=string ")
TYPE("LifecycleHandler", "exec=ExecAction httpGet=HTTPGetAction sleep=SleepAction tcpSocket=TCPSocketAction ")
TYPE("LimitRange", "apiVersion=string kind=string metadata=ObjectMeta spec=LimitRangeSpec ")
TYPE("LimitRangeItem", "default={}scalar defaultRequest={}scalar max={}scalar maxLimitRequestRatio={}scalar "
     "min={}scalar type=string ")
TYPE("LimitRangeSpec", "limits=[]LimitRangeItem ")
TYPE("LimitResponse", "queuing=QueuingConfiguration type=string ")
TYPE("LimitedPriorityLevelConfiguration", "borrowingLimitPercent=integer lendablePercent=integer "
     "limitResponse=LimitResponse nominalConcurrencyShares=integer ")
TYPE("LinuxContainerUser", "gid=integer supplementalGroups=[]integer uid=integer ")
TYPE("ListMeta", "continue=string remainingItemCount=integer resourceVersion=string selfLink=string ")
TYPE("LoadBalancerIngress", "hostname=string ip=string ipMode=string ports=[]PortStatus ")
TYPE("LoadBalancerStatus", "ingress=[]LoadBalancerIngress ")
TYPE("LocalObjectReference", "name=string ")
TYPE("LocalSubjectAccessReview", "apiVersion=string kind=string metadata=ObjectMeta "
     "spec=SubjectAccessReviewSpec status=SubjectAccessReviewStatus ")
TYPE("LocalVolumeSource", "fsType=string path=string ")
TYPE("ManagedFieldsEntry", "apiVersion=string fieldsType=string fieldsV1=any manager=string operation=string "
     "subresource=string time=string ")
TYPE("MatchCondition", "expression=string name=string ")
TYPE("MatchResources", "excludeResourceRules=[]NamedRuleWithOperations matchPolicy=string "
     "namespaceSelector=LabelSelector objectSelector=LabelSelector resourceRules=[]NamedRuleWithOperations ")
TYPE("MetricIdentifier", "name=string selector=LabelSelector ")
TYPE("MetricSpec", "containerResource=ContainerResourceMetricSource external=ExternalMetricSource "
     "object=ObjectMetricSource pods=PodsMetricSource resource=ResourceMetricSource type=string ")
TYPE("MetricStatus", "containerResource=ContainerResourceMetricStatus external=ExternalMetricStatus "
     "object=ObjectMetricStatus pods=PodsMetricStatus resource=ResourceMetricStatus type=string ")
TYPE("MetricTarget", "averageUtilization=integer averageValue=scalar type=string value=scalar ")
TYPE("MetricValueStatus", "averageUtilization=integer averageValue=scalar value=scalar ")
TYPE("ModifyVolumeStatus", "status=string targetVolumeAttributesClassName=string ")
TYPE("MutatingWebhook", "admissionReviewVersions=[]string "
     "clientConfig=admissionregistration.v1.WebhookClientConfig failurePolicy=string "
     "matchConditions=[]MatchCondition matchPolicy=string name=string namespaceSelector=LabelSelector "
     "objectSelector=LabelSelector reinvocationPolicy=string rules=[]RuleWithOperations sideEffects=string "
     "timeoutSeconds=integer ")
TYPE("MutatingWebhookConfiguration", "apiVersion=string kind=string metadata=ObjectMeta "
     "webhooks=[]MutatingWebhook ")
TYPE("NFSVolumeSource", "path=string readOnly=boolean server=string ")
TYPE("NamedRuleWithOperations", "apiGroups=[]string apiVersions=[]string operations=[]string "
     "resourceNames=[]string resources=[]string scope=string ")
TYPE("Namespace", "apiVersion=string kind=string metadata=ObjectMeta spec=NamespaceSpec status=NamespaceStatus ")
TYPE("NamespaceCondition", "lastTransitionTime=string message=string reason=string status=string type=string ")
TYPE("NamespaceSpec", "finalizers=[]string ")
TYPE("NamespaceStatus", "conditions=[]NamespaceCondition phase=string ")
TYPE("NetworkDeviceData", "hardwareAddress=string interfaceName=string ips=[]string ")
TYPE("NetworkPolicy", "apiVersion=string kind=string metadata=ObjectMeta spec=NetworkPolicySpec ")
TYPE("NetworkPolicyEgressRule", "ports=[]NetworkPolicyPort to=[]NetworkPolicyPeer ")
TYPE("NetworkPolicyIngressRule", "from=[]NetworkPolicyPeer ports=[]NetworkPolicyPort ")
TYPE("NetworkPolicyPeer", "ipBlock=IPBlock namespaceSelector=LabelSelector podSelector=LabelSelector ")
TYPE("NetworkPolicyPort", "endPort=integer port=scalar protocol=string ")
TYPE("NetworkPolicySpec", "egress=[]NetworkPolicyEgressRule ingress=[]NetworkPolicyIngressRule "
     "podSelector=LabelSelector policyTypes=[]string ")
TYPE("Node", "apiVersion=string kind=string metadata=ObjectMeta spec=NodeSpec status=NodeStatus ")
TYPE("NodeAddress", "address=string type=string ")
TYPE("NodeAffinity", "preferredDuringSchedulingIgnoredDuringExecution=[]PreferredSchedulingTerm "
     "requiredDuringSchedulingIgnoredDuringExecution=NodeSelector ")
TYPE("NodeCondition", "lastHeartbeatTime=string lastTransitionTime=string message=string reason=string "
     "status=string type=string ")
TYPE("NodeConfigSource", "configMap=ConfigMapNodeConfigSource ")
TYPE("NodeConfigStatus", "active=NodeConfigSource assigned=NodeConfigSource error=string "
     "lastKnownGood=NodeConfigSource ")
TYPE("NodeDaemonEndpoints", "kubeletEndpoint=DaemonEndpoint ")
TYPE("NodeFeatures", "supplementalGroupsPolicy=boolean ")
TYPE("NodeRuntimeHandler", "features=NodeRuntimeHandlerFeatures name=string ")
TYPE("NodeRuntimeHandlerFeatures", "recursiveReadOnlyMounts=boolean userNamespaces=boolean ")
TYPE("NodeSelector", "nodeSelectorTerms=[]NodeSelectorTerm ")
TYPE("NodeSelectorRequirement", "key=string operator=string values=[]string ")
TYPE("NodeSelectorTerm", "matchExpressions=[]NodeSelectorRequirement matchFields=[]NodeSelectorRequirement ")
TYPE("NodeSpec", "configSource=NodeConfigSource externalID=string podCIDR=string podCIDRs=[]string "
     "providerID=string taints=[]Taint unschedulable=boolean ")
TYPE("NodeStatus", "addresses=[]NodeAddress allocatable={}scalar capacity={}scalar conditions=[]NodeCondition "
     "config=NodeConfigStatus daemonEndpoints=NodeDaemonEndpoints features=NodeFeatures images=[]ContainerImage "
     "nodeInfo=NodeSystemInfo phase=string runtimeHandlers=[]NodeRuntimeHandler volumesAttached=[]AttachedVolume "
     "volumesInUse=[]string ")
TYPE("NodeSwapStatus", "capacity=integer ")
TYPE("NodeSystemInfo", "architecture=string bootID=string containerRuntimeVersion=string kernelVersion=string "
     "kubeProxyVersion=string kubeletVersion=string machineID=string operatingSystem=string osImage=string "
     "swap=NodeSwapStatus systemUUID=string ")
TYPE("NonResourceAttributes", "path=string verb=string ")
TYPE("NonResourcePolicyRule", "nonResourceURLs=[]string verbs=[]string ")
TYPE("NonResourceRule", "nonResourceURLs=[]string verbs=[]string ")
TYPE("ObjectFieldSelector", "apiVersion=string fieldPath=string ")
TYPE("ObjectMeta", "annotations={}string creationTimestamp=string deletionGracePeriodSeconds=integer "
     "deletionTimestamp=string finalizers=[]string generateName=string generation=integer labels={}string "
     "managedFields=[]ManagedFieldsEntry name=string namespace=string ownerReferences=[]OwnerReference "
     "resourceVersion=string selfLink=string uid=string ")
TYPE("ObjectMetricSource", "describedObject=autoscaling.v2.CrossVersionObjectReference metric=MetricIdentifier "
     "target=MetricTarget ")
TYPE("ObjectMetricStatus", "current=MetricValueStatus "
     "describedObject=autoscaling.v2.CrossVersionObjectReference metric=MetricIdentifier ")
TYPE("ObjectReference", "apiVersion=string fieldPath=string kind=string name=string namespace=string "
     "resourceVersion=string uid=string ")
TYPE("OpaqueDeviceConfiguration", "driver=string parameters=any ")
TYPE("Overhead", "podFixed={}scalar ")
TYPE("OwnerReference", "apiVersion=string blockOwnerDeletion=boolean controller=boolean kind=string "
     "name=string uid=string ")
TYPE("ParamKind", "apiVersion=string kind=string ")
TYPE("ParamRef", "name=string namespace=string parameterNotFoundAction=string selector=LabelSelector ")
TYPE("ParentReference", "group=string name=string namespace=string resource=string ")
TYPE("PersistentVolume", "apiVersion=string kind=string metadata=ObjectMeta spec=PersistentVolumeSpec "
     "status=PersistentVolumeStatus ")
TYPE("PersistentVolumeClaim", "apiVersion=string kind=string metadata=ObjectMeta "
     "spec=PersistentVolumeClaimSpec status=PersistentVolumeClaimStatus ")
TYPE("PersistentVolumeClaimCondition", "lastProbeTime=string lastTransitionTime=string message=string "
     "reason=string status=string type=string ")
TYPE("PersistentVolumeClaimSpec", "accessModes=[]string dataSource=TypedLocalObjectReference "
     "dataSourceRef=TypedObjectReference resources=VolumeResourceRequirements selector=LabelSelector "
     "storageClassName=string volumeAttributesClassName=string volumeMode=string volumeName=string ")
TYPE("PersistentVolumeClaimStatus", "accessModes=[]string allocatedResourceStatuses={}string "
     "allocatedResources={}scalar capacity={}scalar conditions=[]PersistentVolumeClaimCondition "
     "currentVolumeAttributesClassName=string modifyVolumeStatus=ModifyVolumeStatus phase=string ")
TYPE("PersistentVolumeClaimTemplate", "metadata=ObjectMeta spec=PersistentVolumeClaimSpec ")
TYPE("PersistentVolumeClaimVolumeSource", "claimName=string readOnly=boolean ")
TYPE("PersistentVolumeSpec", "accessModes=[]string awsElasticBlockStore=AWSElasticBlockStoreVolumeSource "
     "azureDisk=AzureDiskVolumeSource azureFile=AzureFilePersistentVolumeSource capacity={}scalar "
     "cephfs=CephFSPersistentVolumeSource cinder=CinderPersistentVolumeSource claimRef=ObjectReference "
     "csi=CSIPersistentVolumeSource fc=FCVolumeSource flexVolume=FlexPersistentVolumeSource "
     "flocker=FlockerVolumeSource gcePersistentDisk=GCEPersistentDiskVolumeSource "
     "glusterfs=GlusterfsPersistentVolumeSource hostPath=HostPathVolumeSource iscsi=ISCSIPersistentVolumeSource "
     "local=LocalVolumeSource mountOptions=[]string nfs=NFSVolumeSource nodeAffinity=VolumeNodeAffinity "
     "persistentVolumeReclaimPolicy=string photonPersistentDisk=PhotonPersistentDiskVolumeSource "
     "portworxVolume=PortworxVolumeSource quobyte=QuobyteVolumeSource rbd=RBDPersistentVolumeSource "
     "scaleIO=ScaleIOPersistentVolumeSource storageClassName=string storageos=StorageOSPersistentVolumeSource "
     "volumeAttributesClassName=string volumeMode=string vsphereVolume=VsphereVirtualDiskVolumeSource ")
TYPE("PersistentVolumeStatus", "lastPhaseTransitionTime=string message=string phase=string reason=string ")
TYPE("PhotonPersistentDiskVolumeSource", "fsType=string pdID=string ")
TYPE("Pod", "apiVersion=string kind=string metadata=ObjectMeta spec=PodSpec status=PodStatus ")
TYPE("PodAffinity", "preferredDuringSchedulingIgnoredDuringExecution=[]WeightedPodAffinityTerm "
     "requiredDuringSchedulingIgnoredDuringExecution=[]PodAffinityTerm ")
TYPE("PodAffinityTerm", "labelSelector=LabelSelector matchLabelKeys=[]string mismatchLabelKeys=[]string "
     "namespaceSelector=LabelSelector namespaces=[]string topologyKey=string ")
TYPE("PodAntiAffinity", "preferredDuringSchedulingIgnoredDuringExecution=[]WeightedPodAffinityTerm "
     "requiredDuringSchedulingIgnoredDuringExecution=[]PodAffinityTerm ")
TYPE("PodCertificateProjection", "certificateChainPath=string credentialBundlePath=string keyPath=string "
     "keyType=string maxExpirationSeconds=integer signerName=string ")
TYPE("PodCondition", "lastProbeTime=string lastTransitionTime=string message=string observedGeneration=integer "
     "reason=string status=string type=string ")
TYPE("PodDNSConfig", "nameservers=[]string options=[]PodDNSConfigOption searches=[]string ")
TYPE("PodDNSConfigOption", "name=string value=string ")
TYPE("PodDisruptionBudget", "apiVersion=string kind=string metadata=ObjectMeta spec=PodDisruptionBudgetSpec "
     "status=PodDisruptionBudgetStatus ")
TYPE("PodDisruptionBudgetSpec", "maxUnavailable=scalar minAvailable=scalar selector=LabelSelector "
     "unhealthyPodEvictionPolicy=string ")
TYPE("PodDisruptionBudgetStatus", "conditions=[]Condition currentHealthy=integer desiredHealthy=integer "
     "disruptedPods={}string disruptionsAllowed=integer expectedPods=integer observedGeneration=integer ")
TYPE("PodExtendedResourceClaimStatus", "requestMappings=[]ContainerExtendedResourceRequest "
     "resourceClaimName=string ")
TYPE("PodFailurePolicy", "rules=[]PodFailurePolicyRule ")
TYPE("PodFailurePolicyOnExitCodesRequirement", "containerName=string operator=string values=[]integer ")
TYPE("PodFailurePolicyOnPodConditionsPattern", "status=string type=string ")
TYPE("PodFailurePolicyRule", "action=string onExitCodes=PodFailurePolicyOnExitCodesRequirement "
     "onPodConditions=[]PodFailurePolicyOnPodConditionsPattern ")
TYPE("PodIP", "ip=string ")
TYPE("PodOS", "name=string ")
TYPE("PodReadinessGate", "conditionType=string ")
TYPE("PodResourceClaim", "name=string resourceClaimName=string resourceClaimTemplateName=string ")
TYPE("PodResourceClaimStatus", "name=string resourceClaimName=string ")
TYPE("PodSchedulingGate", "name=string ")
TYPE("PodSecurityContext", "appArmorProfile=AppArmorProfile fsGroup=integer fsGroupChangePolicy=string "
     "runAsGroup=integer runAsNonRoot=boolean runAsUser=integer seLinuxChangePolicy=string "
     "seLinuxOptions=SELinuxOptions seccompProfile=SeccompProfile supplementalGroups=[]integer "
     "supplementalGroupsPolicy=string sysctls=[]Sysctl windowsOptions=WindowsSecurityContextOptions ")
TYPE("PodSpec", "activeDeadlineSeconds=integer affinity=Affinity automountServiceAccountToken=boolean "
     "containers=[]Container dnsConfig=PodDNSConfig dnsPolicy=string enableServiceLinks=boolean "
     "ephemeralContainers=[]EphemeralContainer hostAliases=[]HostAlias hostIPC=boolean hostNetwork=boolean "
     "hostPID=boolean hostUsers=boolean hostname=string hostnameOverride=string "
     "imagePullSecrets=[]LocalObjectReference initContainers=[]Container nodeName=string nodeSelector={}string "
     "os=PodOS overhead={}scalar preemptionPolicy=string priority=integer priorityClassName=string "
     "readinessGates=[]PodReadinessGate resourceClaims=[]PodResourceClaim resources=ResourceRequirements "
     "restartPolicy=string runtimeClassName=string schedulerName=string schedulingGates=[]PodSchedulingGate "
     "securityContext=PodSecurityContext serviceAccount=string serviceAccountName=string setHostnameAsFQDN=boolean "
     "shareProcessNamespace=boolean subdomain=string terminationGracePeriodSeconds=integer tolerations=[]Toleration "
     "topologySpreadConstraints=[]TopologySpreadConstraint volumes=[]Volume ")
TYPE("PodStatus", "conditions=[]PodCondition containerStatuses=[]ContainerStatus "
     "ephemeralContainerStatuses=[]ContainerStatus extendedResourceClaimStatus=PodExtendedResourceClaimStatus "
     "hostIP=string hostIPs=[]HostIP initContainerStatuses=[]ContainerStatus message=string nominatedNodeName=string "
     "observedGeneration=integer phase=string podIP=string podIPs=[]PodIP qosClass=string reason=string "
     "resize=string resourceClaimStatuses=[]PodResourceClaimStatus startTime=string ")
TYPE("PodTemplate", "apiVersion=string kind=string metadata=ObjectMeta template=PodTemplateSpec ")
TYPE("PodTemplateSpec", "metadata=ObjectMeta spec=PodSpec ")
TYPE("PodsMetricSource", "metric=MetricIdentifier target=MetricTarget ")
TYPE("PodsMetricStatus", "current=MetricValueStatus metric=MetricIdentifier ")
TYPE("PolicyRule", "apiGroups=[]string nonResourceURLs=[]string resourceNames=[]string resources=[]string "
     "verbs=[]string ")
TYPE("PolicyRulesWithSubjects", "nonResourceRules=[]NonResourcePolicyRule resourceRules=[]ResourcePolicyRule "
     "subjects=[]flowcontrol.v1.Subject ")
TYPE("PortStatus", "error=string port=integer protocol=string ")
TYPE("PortworxVolumeSource", "fsType=string readOnly=boolean volumeID=string ")
TYPE("Preconditions", "resourceVersion=string uid=string ")
TYPE("PreferredSchedulingTerm", "preference=NodeSelectorTerm weight=integer ")
TYPE("PriorityClass", "apiVersion=string description=string globalDefault=boolean kind=string "
     "metadata=ObjectMeta preemptionPolicy=string value=integer ")
TYPE("PriorityLevelConfiguration", "apiVersion=string kind=string metadata=ObjectMeta "
     "spec=PriorityLevelConfigurationSpec status=PriorityLevelConfigurationStatus ")
TYPE("PriorityLevelConfigurationCondition", "lastTransitionTime=string message=string reason=string "
     "status=string type=string ")
TYPE("PriorityLevelConfigurationReference", "name=string ")
TYPE("PriorityLevelConfigurationSpec", "exempt=ExemptPriorityLevelConfiguration "
     "limited=LimitedPriorityLevelConfiguration type=string ")
TYPE("PriorityLevelConfigurationStatus", "conditions=[]PriorityLevelConfigurationCondition ")
TYPE("Probe", "exec=ExecAction failureThreshold=integer grpc=GRPCAction httpGet=HTTPGetAction "
     "initialDelaySeconds=integer periodSeconds=integer successThreshold=integer tcpSocket=TCPSocketAction "
     "terminationGracePeriodSeconds=integer timeoutSeconds=integer ")
TYPE("ProjectedVolumeSource", "defaultMode=integer sources=[]VolumeProjection ")
TYPE("QueuingConfiguration", "handSize=integer queueLengthLimit=integer queues=integer ")
TYPE("QuobyteVolumeSource", "group=string readOnly=boolean registry=string tenant=string user=string "
     "volume=string ")
TYPE("RBDPersistentVolumeSource", "fsType=string image=string keyring=string monitors=[]string pool=string "
     "readOnly=boolean secretRef=SecretReference user=string ")
TYPE("RBDVolumeSource", "fsType=string image=string keyring=string monitors=[]string pool=string "
     "readOnly=boolean secretRef=LocalObjectReference user=string ")
TYPE("ReplicaSet", "apiVersion=string kind=string metadata=ObjectMeta spec=ReplicaSetSpec "
     "status=ReplicaSetStatus ")
TYPE("ReplicaSetCondition", "lastTransitionTime=string message=string reason=string status=string type=string ")
TYPE("ReplicaSetSpec", "minReadySeconds=integer replicas=integer selector=LabelSelector "
     "template=PodTemplateSpec ")
TYPE("ReplicaSetStatus", "availableReplicas=integer conditions=[]ReplicaSetCondition "
     "fullyLabeledReplicas=integer observedGeneration=integer readyReplicas=integer replicas=integer "
     "terminatingReplicas=integer ")
TYPE("ReplicationController", "apiVersion=string kind=string metadata=ObjectMeta "
     "spec=ReplicationControllerSpec status=ReplicationControllerStatus ")
TYPE("ReplicationControllerCondition", "lastTransitionTime=string message=string reason=string status=string "
     "type=string ")
TYPE("ReplicationControllerSpec", "minReadySeconds=integer replicas=integer selector={}string "
     "template=PodTemplateSpec ")
TYPE("ReplicationControllerStatus", "availableReplicas=integer conditions=[]ReplicationControllerCondition "
     "fullyLabeledReplicas=integer observedGeneration=integer readyReplicas=integer replicas=integer ")
TYPE("ResourceAttributes", "fieldSelector=FieldSelectorAttributes group=string "
     "labelSelector=LabelSelectorAttributes name=string namespace=string resource=string subresource=string "
     "verb=string version=string ")
TYPE("ResourceClaimConsumerReference", "apiGroup=string name=string resource=string uid=string ")
TYPE("ResourceClaimSpec", "devices=DeviceClaim ")
TYPE("ResourceClaimStatus", "allocation=AllocationResult devices=[]AllocatedDeviceStatus "
     "reservedFor=[]ResourceClaimConsumerReference ")
TYPE("ResourceClaimTemplate", "apiVersion=string kind=string metadata=ObjectMeta "
     "spec=ResourceClaimTemplateSpec ")
TYPE("ResourceClaimTemplateSpec", "metadata=ObjectMeta spec=ResourceClaimSpec ")
TYPE("ResourceFieldSelector", "containerName=string divisor=scalar resource=string ")
TYPE("ResourceHealth", "health=string resourceID=string ")
TYPE("ResourceMetricSource", "name=string target=MetricTarget ")
TYPE("ResourceMetricStatus", "current=MetricValueStatus name=string ")
TYPE("ResourcePolicyRule", "apiGroups=[]string clusterScope=boolean namespaces=[]string resources=[]string "
     "verbs=[]string ")
TYPE("ResourcePool", "generation=integer name=string resourceSliceCount=integer ")
TYPE("ResourceQuota", "apiVersion=string kind=string metadata=ObjectMeta spec=ResourceQuotaSpec "
     "status=ResourceQuotaStatus ")
TYPE("ResourceQuotaSpec", "hard={}scalar scopeSelector=ScopeSelector scopes=[]string ")
TYPE("ResourceQuotaStatus", "hard={}scalar used={}scalar ")
TYPE("ResourceRequirements", "claims=[]core.v1.ResourceClaim limits={}scalar requests={}scalar ")
TYPE("ResourceRule", "apiGroups=[]string resourceNames=[]string resources=[]string verbs=[]string ")
TYPE("ResourceSlice", "apiVersion=string kind=string metadata=ObjectMeta spec=ResourceSliceSpec ")
TYPE("ResourceSliceSpec", "allNodes=boolean devices=[]Device driver=string nodeName=string "
     "nodeSelector=NodeSelector perDeviceNodeSelection=boolean pool=ResourcePool sharedCounters=[]CounterSet ")
TYPE("ResourceStatus", "name=string resources=[]ResourceHealth ")
TYPE("Role", "apiVersion=string kind=string metadata=ObjectMeta rules=[]PolicyRule ")
TYPE("RoleBinding", "apiVersion=string kind=string metadata=ObjectMeta roleRef=RoleRef "
     "subjects=[]rbac.v1.Subject ")
TYPE("RoleRef", "apiGroup=string kind=string name=string ")
TYPE("RollingUpdateDaemonSet", "maxSurge=scalar maxUnavailable=scalar ")
TYPE("RollingUpdateDeployment", "maxSurge=scalar maxUnavailable=scalar ")
TYPE("RollingUpdateStatefulSetStrategy", "maxUnavailable=scalar partition=integer ")
TYPE("RuleWithOperations", "apiGroups=[]string apiVersions=[]string operations=[]string resources=[]string "
     "scope=string ")
TYPE("RuntimeClass", "apiVersion=string handler=string kind=string metadata=ObjectMeta overhead=Overhead "
     "scheduling=Scheduling ")
TYPE("SELinuxOptions", "level=string role=string type=string user=string ")
TYPE("Scale", "apiVersion=string kind=string metadata=ObjectMeta spec=ScaleSpec status=ScaleStatus ")
TYPE("ScaleIOPersistentVolumeSource", "fsType=string gateway=string protectionDomain=string readOnly=boolean "
     "secretRef=SecretReference sslEnabled=boolean storageMode=string storagePool=string system=string "
     "volumeName=string ")
TYPE("ScaleIOVolumeSource", "fsType=string gateway=string protectionDomain=string readOnly=boolean "
     "secretRef=LocalObjectReference sslEnabled=boolean storageMode=string storagePool=string system=string "
     "volumeName=string ")
TYPE("ScaleSpec", "replicas=integer ")
TYPE("ScaleStatus", "replicas=integer selector=string ")
TYPE("Scheduling", "nodeSelector={}string tolerations=[]Toleration ")
TYPE("ScopeSelector", "matchExpressions=[]ScopedResourceSelectorRequirement ")
TYPE("ScopedResourceSelectorRequirement", "operator=string scopeName=string values=[]string ")
TYPE("SeccompProfile", "localhostProfile=string type=string ")
TYPE("Secret", "apiVersion=string data={}string immutable=boolean kind=string metadata=ObjectMeta "
     "stringData={}string type=string ")
TYPE("SecretEnvSource", "name=string optional=boolean ")
TYPE("SecretKeySelector", "key=string name=string optional=boolean ")
TYPE("SecretProjection", "items=[]KeyToPath name=string optional=boolean ")
TYPE("SecretReference", "name=string namespace=string ")
TYPE("SecretVolumeSource", "defaultMode=integer items=[]KeyToPath optional=boolean secretName=string ")
TYPE("SecurityContext", "allowPrivilegeEscalation=boolean appArmorProfile=AppArmorProfile "
     "capabilities=Capabilities privileged=boolean procMount=string readOnlyRootFilesystem=boolean "
     "runAsGroup=integer runAsNonRoot=boolean runAsUser=integer seLinuxOptions=SELinuxOptions "
     "seccompProfile=SeccompProfile windowsOptions=WindowsSecurityContextOptions ")
TYPE("SelectableField", "jsonPath=string ")
TYPE("SelfSubjectAccessReview", "apiVersion=string kind=string metadata=ObjectMeta "
     "spec=SelfSubjectAccessReviewSpec status=SubjectAccessReviewStatus ")
TYPE("SelfSubjectAccessReviewSpec", "nonResourceAttributes=NonResourceAttributes "
     "resourceAttributes=ResourceAttributes ")
TYPE("SelfSubjectReview", "apiVersion=string kind=string metadata=ObjectMeta status=SelfSubjectReviewStatus ")
TYPE("SelfSubjectReviewStatus", "userInfo=UserInfo ")
TYPE("SelfSubjectRulesReview", "apiVersion=string kind=string metadata=ObjectMeta "
     "spec=SelfSubjectRulesReviewSpec status=SubjectRulesReviewStatus ")
TYPE("SelfSubjectRulesReviewSpec", "namespace=string ")
TYPE("ServerAddressByClientCIDR", "clientCIDR=string serverAddress=string ")
TYPE("Service", "apiVersion=string kind=string metadata=ObjectMeta spec=ServiceSpec status=ServiceStatus ")
TYPE("ServiceAccount", "apiVersion=string automountServiceAccountToken=boolean "
     "imagePullSecrets=[]LocalObjectReference kind=string metadata=ObjectMeta secrets=[]ObjectReference ")
TYPE("ServiceAccountSubject", "name=string namespace=string ")
TYPE("ServiceAccountTokenProjection", "audience=string expirationSeconds=integer path=string ")
TYPE("ServiceBackendPort", "name=string number=integer ")
TYPE("ServiceCIDR", "apiVersion=string kind=string metadata=ObjectMeta spec=ServiceCIDRSpec "
     "status=ServiceCIDRStatus ")
TYPE("ServiceCIDRSpec", "cidrs=[]string ")
TYPE("ServiceCIDRStatus", "conditions=[]Condition ")
TYPE("ServicePort", "appProtocol=string name=string nodePort=integer port=integer protocol=string "
     "targetPort=scalar ")
TYPE("ServiceSpec", "allocateLoadBalancerNodePorts=boolean clusterIP=string clusterIPs=[]string "
     "externalIPs=[]string externalName=string externalTrafficPolicy=string healthCheckNodePort=integer "
     "internalTrafficPolicy=string ipFamilies=[]string ipFamilyPolicy=string loadBalancerClass=string "
     "loadBalancerIP=string loadBalancerSourceRanges=[]string ports=[]ServicePort publishNotReadyAddresses=boolean "
     "selector={}string sessionAffinity=string sessionAffinityConfig=SessionAffinityConfig "
     "trafficDistribution=string type=string ")
TYPE("ServiceStatus", "conditions=[]Condition loadBalancer=LoadBalancerStatus ")
TYPE("SessionAffinityConfig", "clientIP=ClientIPConfig ")
TYPE("SleepAction", "seconds=integer ")
TYPE("StatefulSet", "apiVersion=string kind=string metadata=ObjectMeta spec=StatefulSetSpec "
     "status=StatefulSetStatus ")
TYPE("StatefulSetCondition", "lastTransitionTime=string message=string reason=string status=string type=string ")
TYPE("StatefulSetOrdinals", "start=integer ")
TYPE("StatefulSetPersistentVolumeClaimRetentionPolicy", "whenDeleted=string whenScaled=string ")
TYPE("StatefulSetSpec", "minReadySeconds=integer ordinals=StatefulSetOrdinals "
     "persistentVolumeClaimRetentionPolicy=StatefulSetPersistentVolumeClaimRetentionPolicy "
     "podManagementPolicy=string replicas=integer revisionHistoryLimit=integer selector=LabelSelector "
     "serviceName=string template=PodTemplateSpec updateStrategy=StatefulSetUpdateStrategy "
     "volumeClaimTemplates=[]PersistentVolumeClaim ")
TYPE("StatefulSetStatus", "availableReplicas=integer collisionCount=integer conditions=[]StatefulSetCondition "
     "currentReplicas=integer currentRevision=string observedGeneration=integer readyReplicas=integer "
     "replicas=integer updateRevision=string updatedReplicas=integer ")
TYPE("StatefulSetUpdateStrategy", "rollingUpdate=RollingUpdateStatefulSetStrategy type=string ")
TYPE("Status", "apiVersion=string code=integer details=StatusDetails kind=string message=string "
     "metadata=ListMeta reason=string status=string ")
TYPE("StatusCause", "field=string message=string reason=string ")
TYPE("StatusDetails", "causes=[]StatusCause group=string kind=string name=string retryAfterSeconds=integer "
     "uid=string ")
TYPE("StorageClass", "allowVolumeExpansion=boolean allowedTopologies=[]TopologySelectorTerm apiVersion=string "
     "kind=string metadata=ObjectMeta mountOptions=[]string parameters={}string provisioner=string "
     "reclaimPolicy=string volumeBindingMode=string ")
TYPE("StorageOSPersistentVolumeSource", "fsType=string readOnly=boolean secretRef=ObjectReference "
     "volumeName=string volumeNamespace=string ")
TYPE("StorageOSVolumeSource", "fsType=string readOnly=boolean secretRef=LocalObjectReference volumeName=string "
     "volumeNamespace=string ")
TYPE("SubjectAccessReview", "apiVersion=string kind=string metadata=ObjectMeta spec=SubjectAccessReviewSpec "
     "status=SubjectAccessReviewStatus ")
TYPE("SubjectAccessReviewSpec", "extra={}[]string groups=[]string nonResourceAttributes=NonResourceAttributes "
     "resourceAttributes=ResourceAttributes uid=string user=string ")
TYPE("SubjectAccessReviewStatus", "allowed=boolean denied=boolean evaluationError=string reason=string ")
TYPE("SubjectRulesReviewStatus", "evaluationError=string incomplete=boolean nonResourceRules=[]NonResourceRule "
     "resourceRules=[]ResourceRule ")
TYPE("SuccessPolicy", "rules=[]SuccessPolicyRule ")
TYPE("SuccessPolicyRule", "succeededCount=integer succeededIndexes=string ")
TYPE("Sysctl", "name=string value=string ")
TYPE("TCPSocketAction", "host=string port=scalar ")
TYPE("Taint", "effect=string key=string timeAdded=string value=string ")
TYPE("TokenRequestSpec", "audiences=[]string boundObjectRef=BoundObjectReference expirationSeconds=integer ")
TYPE("TokenRequestStatus", "expirationTimestamp=string token=string ")
TYPE("TokenReview", "apiVersion=string kind=string metadata=ObjectMeta spec=TokenReviewSpec "
     "status=TokenReviewStatus ")
TYPE("TokenReviewSpec", "audiences=[]string token=string ")
TYPE("TokenReviewStatus", "audiences=[]string authenticated=boolean error=string user=UserInfo ")
TYPE("Toleration", "effect=string key=string operator=string tolerationSeconds=integer value=string ")
TYPE("TopologySelectorLabelRequirement", "key=string values=[]string ")
TYPE("TopologySelectorTerm", "matchLabelExpressions=[]TopologySelectorLabelRequirement ")
TYPE("TopologySpreadConstraint", "labelSelector=LabelSelector matchLabelKeys=[]string maxSkew=integer "
     "minDomains=integer nodeAffinityPolicy=string nodeTaintsPolicy=string topologyKey=string "
     "whenUnsatisfiable=string ")
TYPE("TypeChecking", "expressionWarnings=[]ExpressionWarning ")
TYPE("TypedLocalObjectReference", "apiGroup=string kind=string name=string ")
TYPE("TypedObjectReference", "apiGroup=string kind=string name=string namespace=string ")
TYPE("UncountedTerminatedPods", "failed=[]string succeeded=[]string ")
TYPE("UserInfo", "extra={}[]string groups=[]string uid=string username=string ")
TYPE("UserSubject", "name=string ")
TYPE("ValidatingAdmissionPolicy", "apiVersion=string kind=string metadata=ObjectMeta "
     "spec=ValidatingAdmissionPolicySpec status=ValidatingAdmissionPolicyStatus ")
TYPE("ValidatingAdmissionPolicyBinding", "apiVersion=string kind=string metadata=ObjectMeta "
     "spec=ValidatingAdmissionPolicyBindingSpec ")
TYPE("ValidatingAdmissionPolicyBindingSpec", "matchResources=MatchResources paramRef=ParamRef "
     "policyName=string validationActions=[]string ")
TYPE("ValidatingAdmissionPolicySpec", "auditAnnotations=[]AuditAnnotation failurePolicy=string "
     "matchConditions=[]MatchCondition matchConstraints=MatchResources paramKind=ParamKind validations=[]Validation "
     "variables=[]Variable ")
TYPE("ValidatingAdmissionPolicyStatus", "conditions=[]Condition observedGeneration=integer "
     "typeChecking=TypeChecking ")
TYPE("ValidatingWebhook", "admissionReviewVersions=[]string "
     "clientConfig=admissionregistration.v1.WebhookClientConfig failurePolicy=string "
     "matchConditions=[]MatchCondition matchPolicy=string name=string namespaceSelector=LabelSelector "
     "objectSelector=LabelSelector rules=[]RuleWithOperations sideEffects=string timeoutSeconds=integer ")
TYPE("ValidatingWebhookConfiguration", "apiVersion=string kind=string metadata=ObjectMeta "
     "webhooks=[]ValidatingWebhook ")
TYPE("Validation", "expression=string message=string messageExpression=string reason=string ")
TYPE("ValidationRule", "fieldPath=string message=string messageExpression=string optionalOldSelf=boolean "
     "reason=string rule=string ")
TYPE("Variable", "expression=string name=string ")
TYPE("Volume", "awsElasticBlockStore=AWSElasticBlockStoreVolumeSource azureDisk=AzureDiskVolumeSource "
     "azureFile=AzureFileVolumeSource cephfs=CephFSVolumeSource cinder=CinderVolumeSource "
     "configMap=ConfigMapVolumeSource csi=CSIVolumeSource downwardAPI=DownwardAPIVolumeSource "
     "emptyDir=EmptyDirVolumeSource ephemeral=EphemeralVolumeSource fc=FCVolumeSource flexVolume=FlexVolumeSource "
     "flocker=FlockerVolumeSource gcePersistentDisk=GCEPersistentDiskVolumeSource gitRepo=GitRepoVolumeSource "
     "glusterfs=GlusterfsVolumeSource hostPath=HostPathVolumeSource image=ImageVolumeSource iscsi=ISCSIVolumeSource "
     "name=string nfs=NFSVolumeSource persistentVolumeClaim=PersistentVolumeClaimVolumeSource "
     "photonPersistentDisk=PhotonPersistentDiskVolumeSource portworxVolume=PortworxVolumeSource "
     "projected=ProjectedVolumeSource quobyte=QuobyteVolumeSource rbd=RBDVolumeSource scaleIO=ScaleIOVolumeSource "
     "secret=SecretVolumeSource storageos=StorageOSVolumeSource vsphereVolume=VsphereVirtualDiskVolumeSource ")
TYPE("VolumeAttachment", "apiVersion=string kind=string metadata=ObjectMeta spec=VolumeAttachmentSpec "
     "status=VolumeAttachmentStatus ")
TYPE("VolumeAttachmentSource", "inlineVolumeSpec=PersistentVolumeSpec persistentVolumeName=string ")
TYPE("VolumeAttachmentSpec", "attacher=string nodeName=string source=VolumeAttachmentSource ")
TYPE("VolumeAttachmentStatus", "attachError=VolumeError attached=boolean attachmentMetadata={}string "
     "detachError=VolumeError ")
TYPE("VolumeAttributesClass", "apiVersion=string driverName=string kind=string metadata=ObjectMeta "
     "parameters={}string ")
TYPE("VolumeDevice", "devicePath=string name=string ")
TYPE("VolumeError", "errorCode=integer message=string time=string ")
TYPE("VolumeMount", "mountPath=string mountPropagation=string name=string readOnly=boolean "
     "recursiveReadOnly=string subPath=string subPathExpr=string ")
TYPE("VolumeMountStatus", "mountPath=string name=string readOnly=boolean recursiveReadOnly=string ")
TYPE("VolumeNodeAffinity", "required=NodeSelector ")
TYPE("VolumeNodeResources", "count=integer ")
TYPE("VolumeProjection", "clusterTrustBundle=ClusterTrustBundleProjection configMap=ConfigMapProjection "
     "downwardAPI=DownwardAPIProjection podCertificate=PodCertificateProjection secret=SecretProjection "
     "serviceAccountToken=ServiceAccountTokenProjection ")
TYPE("VolumeResourceRequirements", "limits={}scalar requests={}scalar ")
TYPE("VsphereVirtualDiskVolumeSource", "fsType=string storagePolicyID=string storagePolicyName=string "
     "volumePath=string ")
TYPE("WatchEvent", "object=any type=string ")
TYPE("WebhookConversion", "clientConfig=apiextensions.v1.WebhookClientConfig conversionReviewVersions=[]string ")
TYPE("WeightedPodAffinityTerm", "podAffinityTerm=PodAffinityTerm weight=integer ")
TYPE("WindowsSecurityContextOptions", "gmsaCredentialSpec=string gmsaCredentialSpecName=string "
     "hostProcess=boolean runAsUserName=string ")
TYPE("admissionregistration.v1.ServiceReference", "name=string namespace=string path=string port=integer ")
TYPE("admissionregistration.v1.WebhookClientConfig", "caBundle=string "
     "service=admissionregistration.v1.ServiceReference url=string ")
TYPE("apiextensions.v1.ServiceReference", "name=string namespace=string path=string port=integer ")
TYPE("apiextensions.v1.WebhookClientConfig", "caBundle=string service=apiextensions.v1.ServiceReference "
     "url=string ")
TYPE("apiregistration.v1.ServiceReference", "name=string namespace=string port=integer ")
TYPE("authentication.v1.TokenRequest", "apiVersion=string kind=string metadata=ObjectMeta "
     "spec=TokenRequestSpec status=TokenRequestStatus ")
TYPE("autoscaling.v1.CrossVersionObjectReference", "apiVersion=string kind=string name=string ")
TYPE("autoscaling.v1.HorizontalPodAutoscaler", "apiVersion=string kind=string metadata=ObjectMeta "
     "spec=autoscaling.v1.HorizontalPodAutoscalerSpec status=autoscaling.v1.HorizontalPodAutoscalerStatus ")
TYPE("autoscaling.v1.HorizontalPodAutoscalerSpec", "maxReplicas=integer minReplicas=integer "
     "scaleTargetRef=autoscaling.v1.CrossVersionObjectReference targetCPUUtilizationPercentage=integer ")
TYPE("autoscaling.v1.HorizontalPodAutoscalerStatus", "currentCPUUtilizationPercentage=integer "
     "currentReplicas=integer desiredReplicas=integer lastScaleTime=string observedGeneration=integer ")
TYPE("autoscaling.v2.CrossVersionObjectReference", "apiVersion=string kind=string name=string ")
TYPE("autoscaling.v2.HorizontalPodAutoscaler", "apiVersion=string kind=string metadata=ObjectMeta "
     "spec=autoscaling.v2.HorizontalPodAutoscalerSpec status=autoscaling.v2.HorizontalPodAutoscalerStatus ")
TYPE("autoscaling.v2.HorizontalPodAutoscalerSpec", "behavior=HorizontalPodAutoscalerBehavior "
     "maxReplicas=integer metrics=[]MetricSpec minReplicas=integer "
     "scaleTargetRef=autoscaling.v2.CrossVersionObjectReference ")
TYPE("autoscaling.v2.HorizontalPodAutoscalerStatus", "conditions=[]HorizontalPodAutoscalerCondition "
     "currentMetrics=[]MetricStatus currentReplicas=integer desiredReplicas=integer lastScaleTime=string "
     "observedGeneration=integer ")
TYPE("core.v1.EndpointPort", "appProtocol=string name=string port=integer protocol=string ")
TYPE("core.v1.Event", "action=string apiVersion=string count=integer eventTime=string firstTimestamp=string "
     "involvedObject=ObjectReference kind=string lastTimestamp=string message=string metadata=ObjectMeta "
     "reason=string related=ObjectReference reportingComponent=string reportingInstance=string "
     "series=core.v1.EventSeries source=EventSource type=string ")
TYPE("core.v1.EventSeries", "count=integer lastObservedTime=string ")
TYPE("core.v1.ResourceClaim", "name=string request=string ")
TYPE("discovery.v1.EndpointPort", "appProtocol=string name=string port=integer protocol=string ")
TYPE("events.v1.Event", "action=string apiVersion=string deprecatedCount=integer "
     "deprecatedFirstTimestamp=string deprecatedLastTimestamp=string deprecatedSource=EventSource eventTime=string "
     "kind=string metadata=ObjectMeta note=string reason=string regarding=ObjectReference related=ObjectReference "
     "reportingController=string reportingInstance=string series=events.v1.EventSeries type=string ")
TYPE("events.v1.EventSeries", "count=integer lastObservedTime=string ")
TYPE("flowcontrol.v1.Subject", "group=GroupSubject kind=string serviceAccount=ServiceAccountSubject "
     "user=UserSubject ")
TYPE("rbac.v1.Subject", "apiGroup=string kind=string name=string namespace=string ")
TYPE("resource.v1.ResourceClaim", "apiVersion=string kind=string metadata=ObjectMeta spec=ResourceClaimSpec "
     "status=ResourceClaimStatus ")
TYPE("storage.v1.TokenRequest", "audience=string expirationSeconds=integer ")
