package metrics

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// requestTimeout bounds a request's wait for the ledger.
const requestTimeout = 5 * time.Second

// Listen serves /healthz, /readyz and /metrics in the background, until stop is called.
func Listen(address string, m *Metrics, ready func(context.Context) error, log *slog.Logger) (stop func(), err error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; give --listen a free address, such as 127.0.0.1:9464", err)
	}
	m.history.log = log
	server := &http.Server{Handler: routes(m, ready), ReadHeaderTimeout: requestTimeout, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn)}
	log.Info("listening", "address", listener.Addr().String())
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("no longer listening", "error", err)
		}
	}()
	return func() {
		_ = server.Close()
		m.history.stop()
	}, nil
}

func routes(m *Metrics, ready probe) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /healthz", probe(func(context.Context) error { return nil }))
	mux.Handle("GET /readyz", ready)
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	return mux
}

// probe answers 200 if its check passes, and 503 with the cause if not.
type probe func(context.Context) error

func (p probe) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
	defer cancel()
	if err := p(ctx); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}
