package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	informers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	listers "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// A namespace with this label and value lets its gated containers become ready.
const (
	GateLabel = "sandbox.decklog.dev/gate"
	GateOpen  = "open"
)

// kubelet keeps every pod at the status that [podStatus] gives it. Pods accept
// a status, and are deleted at once, without ever being scheduled. Only those that print a log, and the daemon's, get a node.
type kubelet struct {
	client     kubernetes.Interface
	pods       listers.PodLister
	namespaces listers.NamespaceLister
	queue      workqueue.TypedRateLimitingInterface[cache.ObjectName]
	// firstSeen is when each pod was first seen, since its creation timestamp, in whole seconds, is too coarse to
	// time a slow start. Only the worker uses it.
	firstSeen map[cache.ObjectName]firstSeen
	// logServer is nil until a pod gets a node. Only the worker starts it.
	logServer *httptest.Server

	cancel  context.CancelFunc
	running sync.WaitGroup
}

type firstSeen struct {
	uid  types.UID
	time time.Time
}

// startKubelet returns once the kubelet watches. ctx bounds only that wait.
func startKubelet(ctx context.Context, client kubernetes.Interface) (*kubelet, error) {
	pods := informers.NewPodInformer(client, metav1.NamespaceAll, 0, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc})
	namespaces := informers.NewNamespaceInformer(client, 0, nil)
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	k := &kubelet{
		client:     client,
		pods:       listers.NewPodLister(pods.GetIndexer()),
		namespaces: listers.NewNamespaceLister(namespaces.GetIndexer()),
		queue:      workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedItemBasedRateLimiter[cache.ObjectName]()),
		firstSeen:  map[cache.ObjectName]firstSeen{},
		cancel:     cancel,
	}
	if err := errors.Join(onChange(pods, k.queue.Add), onChange(namespaces, k.queuePodsIn)); err != nil {
		k.stop()
		return nil, err
	}
	k.running.Go(func() { pods.RunWithContext(life) })
	k.running.Go(func() { namespaces.RunWithContext(life) })
	k.running.Go(func() { k.work(life) })
	if !cache.WaitForCacheSync(ctx.Done(), pods.HasSynced, namespaces.HasSynced) {
		k.stop()
		return nil, fmt.Errorf("watch pods and namespaces: %w", context.Cause(ctx))
	}
	return k, nil
}

func (k *kubelet) stop() {
	k.cancel()
	k.queue.ShutDown()
	k.running.Wait()
	if k.logServer != nil {
		k.logServer.CloseClientConnections()
		k.logServer.Close()
	}
}

func onChange(informer cache.SharedInformer, changed func(cache.ObjectName)) error {
	notify := func(object any) {
		if name, err := cache.DeletionHandlingObjectToName(object); err == nil {
			changed(name)
		}
	}
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    notify,
		UpdateFunc: func(_, object any) { notify(object) },
		DeleteFunc: notify,
	})
	return err
}

func (k *kubelet) queuePodsIn(namespace cache.ObjectName) {
	pods, _ := k.pods.Pods(namespace.Name).List(labels.Everything())
	for _, pod := range pods {
		k.queue.Add(cache.MetaObjectToName(pod))
	}
}

func (k *kubelet) work(ctx context.Context) {
	for {
		name, stopped := k.queue.Get()
		if stopped {
			return
		}
		if err := k.sync(ctx, name); err != nil {
			k.queue.AddRateLimited(name)
		} else {
			k.queue.Forget(name)
		}
		k.queue.Done(name)
	}
}

func (k *kubelet) sync(ctx context.Context, name cache.ObjectName) error {
	pod, _ := k.pods.Pods(name.Namespace).Get(name.Name)
	if pod == nil || pod.DeletionTimestamp != nil {
		delete(k.firstSeen, name)
		return k.release(ctx, pod)
	}
	if pod.Spec.NodeName == "" && (printsLog(pod) || isDaemon(pod)) {
		return k.bind(ctx, pod)
	}
	if k.firstSeen[name].uid != pod.UID {
		k.firstSeen[name] = firstSeen{pod.UID, time.Now()}
	}
	now := podContext{age: time.Since(k.firstSeen[name].time), gateOpen: k.gateOpen(pod.Namespace)}
	if next := now.nextChange(pod); next > 0 {
		k.queue.AddAfter(name, next)
	}
	return k.report(ctx, pod, podStatus(pod, now))
}

func (k *kubelet) gateOpen(name string) bool {
	namespace, err := k.namespaces.Get(name)
	return err == nil && namespace.Labels[GateLabel] == GateOpen
}

func (k *kubelet) report(ctx context.Context, pod *corev1.Pod, status corev1.PodStatus) error {
	if equality.Semantic.DeepEqual(pod.Status, status) {
		return nil
	}
	pod = pod.DeepCopy()
	pod.Status = status
	_, err := k.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}
