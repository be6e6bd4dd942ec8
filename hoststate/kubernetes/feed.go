package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"path"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

const pageSize = 1000

// feed lists and watches one resource for a client-go reflector. It reduces each
// object as it arrives, so a large cluster is never in memory in full.
type feed struct {
	client  *rest.RESTClient
	log     *slog.Logger
	timeout time.Duration

	group, resource string
	fieldSelector   string
	// recheck, if set, says that the group need not be installed, and how often to look for it.
	recheck time.Duration
	// optional says that a resource which may not be read counts as not installed.
	optional bool
	reduce   func(jsontext.Value) (*item, error)
	store    cache.ReflectorStore

	absent atomic.Bool
	// current says that the store is listed, and that a watch is open.
	current atomic.Bool
}

// item is an object as the reflector carries it. Without a value it is of no interest.
type item struct {
	key, version string
	value        any
}

func (i *item) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (i *item) DeepCopyObject() runtime.Object   { return i } // It never changes.
func (i *item) GetObjectMeta() metav1.Object     { return &metav1.ObjectMeta{ResourceVersion: i.version} }

type itemList struct {
	metav1.TypeMeta
	metav1.ListMeta
	Items []runtime.Object
}

func (l *itemList) DeepCopyObject() runtime.Object { return l }

func (f *feed) run(ctx context.Context) {
	source := &cache.ListWatch{ListWithContextFunc: f.list, WatchFuncWithContext: f.watch}
	name := path.Join(f.group, f.resource)
	cache.NewReflectorWithOptions(cache.ToListWatcherWithWatchListSemantics(source, f), nil, f.store,
		cache.ReflectorOptions{Name: name, TypeDescription: name}).RunWithContext(ctx)
}

// IsWatchListSemanticsUnSupported has the reflector list first: streaming lists fail on an older etcd.
func (*feed) IsWatchListSemanticsUnSupported() bool { return true }

func (f *feed) request() *rest.Request {
	request := f.client.Get().AbsPath(f.group, f.resource)
	if f.fieldSelector != "" {
		request.Param("fieldSelector", f.fieldSelector)
	}
	return request
}

func (f *feed) list(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	all := &itemList{}
	for next := ""; ; {
		result := f.request().Param("limit", strconv.Itoa(pageSize)).Param("continue", next).Timeout(f.timeout).Do(ctx)
		body, _ := result.Raw()
		err := result.Error() // Unlike Raw's, it has the server's explanation.
		f.absent.Store(err != nil && f.notInstalled(ctx, err))
		if f.absent.Load() {
			return &itemList{}, nil
		}
		if err != nil {
			return nil, err
		}
		var page struct {
			Metadata metav1.ListMeta  `json:"metadata"`
			Items    []jsontext.Value `json:"items"`
		}
		if err := json.Unmarshal(body, &page); err != nil {
			return nil, fmt.Errorf("reading the list: %w", err)
		}
		for _, object := range page.Items {
			if it := f.read(object); it.value != nil {
				all.Items = append(all.Items, it)
			}
		}
		if all.ResourceVersion, next = page.Metadata.ResourceVersion, page.Metadata.Continue; next == "" {
			return all, nil
		}
	}
}

// notInstalled asks discovery about a 403, since nobody is given rights to what is not there.
func (f *feed) notInstalled(ctx context.Context, err error) bool {
	if f.optional && apierrors.IsForbidden(err) {
		return true
	}
	if f.recheck > 0 && apierrors.IsForbidden(err) {
		err = f.client.Get().AbsPath(f.group).Timeout(f.timeout).Do(ctx).Error()
	}
	return f.recheck > 0 && apierrors.IsNotFound(err)
}

// read treats an object that it cannot make sense of as absent, so that the rest are still followed.
func (f *feed) read(object jsontext.Value) *item {
	it, err := f.reduce(object)
	if err != nil {
		f.log.Warn("an object is ignored", "resource", f.resource, "name", it.key, "cause", err)
	}
	return it
}

func (f *feed) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	events := &eventStream{feed: f}
	if f.absent.Load() {
		events.body, events.decoder = notInstalledYet(f.recheck)
	} else {
		request := f.request().Param("watch", "true").Param("allowWatchBookmarks", "true").
			Param("resourceVersion", options.ResourceVersion)
		if options.TimeoutSeconds != nil {
			request.Param("timeoutSeconds", strconv.FormatInt(*options.TimeoutSeconds, 10))
		}
		body, err := request.Stream(ctx)
		if err != nil {
			return nil, err
		}
		events.body, events.decoder = body, jsontext.NewDecoder(body)
	}
	f.current.Store(true)
	reporter := apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")
	return watch.NewStreamWatcher(events, reporter), nil
}

// notInstalledYet stands in for a watch. After a while it has the reflector list again.
func notInstalledYet(wait time.Duration) (io.Closer, *jsontext.Decoder) {
	reader, writer := io.Pipe()
	const expired = `{"type": "ERROR", "object": {"status": "Failure", "reason": "Expired", "code": 410}}`
	time.AfterFunc(wait, func() { _, _ = io.WriteString(writer, expired) }) // The reader may have left.
	return reader, jsontext.NewDecoder(reader)
}

// eventStream is a watch.Decoder.
type eventStream struct {
	feed    *feed
	body    io.Closer
	decoder *jsontext.Decoder
	closed  atomic.Bool
}

func (s *eventStream) Decode() (watch.EventType, runtime.Object, error) {
	var event struct {
		Type   watch.EventType `json:"type"`
		Object jsontext.Value  `json:"object"`
	}
	if err := json.UnmarshalDecode(s.decoder, &event); s.closed.Load() || errors.Is(err, io.ErrUnexpectedEOF) {
		return "", nil, io.EOF
	} else if err != nil {
		return "", nil, err
	}
	if event.Type == watch.Error {
		status := &metav1.Status{}
		return event.Type, status, json.Unmarshal(event.Object, status)
	}
	return event.Type, s.feed.read(event.Object), nil
}

// Close comes before the reflector opens the next watch.
func (s *eventStream) Close() {
	s.closed.Store(true)
	s.feed.current.Store(false)
	_ = s.body.Close() // Nothing was written.
}
