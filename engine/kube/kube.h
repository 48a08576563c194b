/* engine/kube/kube.h: the Kubernetes client, whole. Start with client.h. */
#ifndef ENGINE_KUBE_KUBE_H
#define ENGINE_KUBE_KUBE_H
#include "engine/kube/client.h"
#include "engine/kube/discovery.h"
#include "engine/kube/election.h"
#include "engine/kube/informer.h"
#include "engine/kube/list.h"
#include "engine/kube/object.h"
#include "engine/kube/resource.h"
#include "engine/object/compose.h"
#endif
