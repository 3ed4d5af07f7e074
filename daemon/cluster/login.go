package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	_ "k8s.io/client-go/plugin/pkg/client/auth" // registers the kubeconfig's auth providers
	"k8s.io/client-go/rest"
)

// loginTimeout leaves a person the time to log in with a browser.
const loginTimeout = 5 * time.Minute

var errLogin = errors.New("cannot log in")

// credentialSource names the plugin or provider that a config gets its credentials from, or returns "".
func credentialSource(config *rest.Config) string {
	switch {
	case config.ExecProvider != nil:
		return "the credential plugin " + config.ExecProvider.Command
	case config.AuthProvider != nil:
		return "the auth provider " + config.AuthProvider.Name
	}
	return ""
}

// UsesPlugin reports whether logging in runs a plugin or an auth provider, which may ask a person.
func (c *Cluster) UsesPlugin() bool { return credentialSource(c.config) != "" }

// login bounds a request's wait for its credentials. client-go gives a plugin
// no context, so one that is given up on is left running.
type login struct {
	ctx     context.Context
	source  string
	waiting func(what string)
}

// passage is how the innermost part of a request, which has its credentials, reports to the [login] around it.
type passage struct {
	// proceed reports false if the request has been given up on.
	proceed func() bool
	// refused is closed if the server answers 401. client-go then runs the plugin again before it hands on that answer.
	refused chan struct{}
}

type passageKey struct{}

// around returns a config whose transport is that of config, inside the login.
func (l login) around(config *rest.Config) (*rest.Config, error) {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(wrapped(config, reportAuthenticated))
	if err != nil {
		return nil, err
	}
	return &rest.Config{
		Host: server.String(), Transport: link{l.roundTrip, transport},
		QPS: config.QPS, UserAgent: config.UserAgent, WarningHandler: config.WarningHandler,
	}, nil
}

// reportAuthenticated lets a request that has got its credentials go on, unless it was given up on.
func reportAuthenticated(next http.RoundTripper, req *http.Request) (*http.Response, error) {
	p := req.Context().Value(passageKey{}).(passage)
	if !p.proceed() {
		return refuse(req, errLogin)
	}
	resp, err := next.RoundTrip(req)
	if err == nil && resp.StatusCode == http.StatusUnauthorized {
		close(p.refused)
	}
	return resp, err
}

func (l login) roundTrip(next http.RoundTripper, req *http.Request) (*http.Response, error) {
	type answer struct {
		resp *http.Response
		err  error
	}
	authenticated, answered, returned := make(chan struct{}), make(chan answer), make(chan struct{})
	defer close(returned)
	proceed := func() bool {
		select {
		case authenticated <- struct{}{}:
			return true
		case <-returned:
			return false
		}
	}
	refused := make(chan struct{})
	go func() {
		resp, err := next.RoundTrip(req.Clone(context.WithValue(req.Context(), passageKey{}, passage{proceed, refused})))
		select {
		case answered <- answer{resp, err}:
		case <-returned:
			if err == nil {
				_ = resp.Body.Close()
			}
		}
	}()

	ctx, cancel := requestContext(l.ctx, req)
	defer cancel()
	slow := time.AfterFunc(slowAfter, func() { l.waiting(l.source) })
	defer slow.Stop()
	select {
	case <-authenticated:
		slow.Stop()
	case a := <-answered:
		return nil, fmt.Errorf("%w: %w", errLogin, a.err)
	case <-time.After(loginTimeout):
		return nil, l.timedOut()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}

	// The guard bounds the wait for the server, and lets a write outlast a stop.
	select {
	case a := <-answered:
		return a.resp, a.err
	case <-refused:
		slow.Reset(slowAfter)
	}

	select {
	case a := <-answered:
		return a.resp, a.err
	case <-time.After(loginTimeout):
		return nil, l.timedOut()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (l login) timedOut() error {
	return fmt.Errorf("%w: %s has not answered within %s", errLogin, l.source, loginTimeout)
}
