package compat

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/decklog/decklog/daemon/cluster"
)

// ReadCA reads a certificate authority once, as its file may be a pipe. Without a path, it returns nil.
func ReadCA(path string) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	ca, err := os.ReadFile(path)
	if err == nil && len(ca) == 0 {
		return nil, fmt.Errorf("%s is empty", path)
	}
	return ca, err
}

// helmConnection maps Helm's variables about the connection to the flags that override them.
var helmConnection = map[string]string{
	"HELM_KUBEAPISERVER":                "kube-apiserver",
	"HELM_KUBETOKEN":                    "kube-token",
	"HELM_KUBEASUSER":                   "kube-as-user",
	"HELM_KUBEASGROUPS":                 "kube-as-group",
	"HELM_KUBECAFILE":                   "kube-ca-file",
	"HELM_KUBETLS_SERVER_NAME":          "kube-tls-server-name",
	"HELM_KUBEINSECURE_SKIP_TLS_VERIFY": "kube-insecure-skip-tls-verify",
	"HELM_QPS":                          "qps",
	"HELM_BURST_LIMIT":                  "burst-limit",
}

// Access returns the access and the rate of the flags, completed from Helm's environment.
func (env HelmEnv) Access(access cluster.Access, rate Rate) (cluster.Access, error) {
	access.Context = cmp.Or(access.Context, env.context)
	for _, name := range slices.Sorted(maps.Keys(env.connection)) {
		var err error
		switch value, overrides := env.connection[name], &access.Overrides; name {
		case "HELM_KUBEAPISERVER":
			overrides.Server = value
		case "HELM_KUBETOKEN":
			overrides.Token = value
		case "HELM_KUBEASUSER":
			overrides.User = value
		case "HELM_KUBEASGROUPS":
			overrides.Groups = strings.FieldsFunc(strings.TrimSpace(value), func(r rune) bool { return r == ',' })
		case "HELM_KUBECAFILE":
			overrides.CA, err = ReadCA(value)
		case "HELM_KUBETLS_SERVER_NAME":
			overrides.TLSServerName = value
		case "HELM_KUBEINSECURE_SKIP_TLS_VERIFY":
			overrides.InsecureSkipTLSVerify, err = strconv.ParseBool(value)
		case "HELM_QPS":
			rate.qps, err = strconv.ParseFloat(value, 64)
		case "HELM_BURST_LIMIT":
			rate.burst, err = strconv.Atoi(value)
		}
		if malformed, ok := errors.AsType[*strconv.NumError](err); ok {
			return access, usagef("%s is %q; give what --%s takes", name, malformed.Num, helmConnection[name])
		} else if err != nil {
			return access, usagef("%s: %w", name, err)
		}
	}
	access.QPS, access.Burst = rate.Limit()
	return access, nil
}

// Helm's limits on requests, where only one of the two is given.
const (
	helmQPS   = 5
	helmBurst = 100
)

// Rate holds Helm's limits on the requests to the API server.
type Rate struct {
	qps   float64
	burst int
}

// AddFlags adds --qps and --burst-limit.
func (f *Rate) AddFlags(flags *pflag.FlagSet) {
	flags.Float64Var(&f.qps, "qps", 0, "send the API server at most `N` requests a second (default no limit, or 5 with another --burst-limit)")
	flags.IntVar(&f.burst, "burst-limit", helmBurst, "let `N` requests go at once before --qps applies")
}

// Limit returns the rate that the flags ask for. Helm's defaults, which `helm env`
// exports, ask for none, and neither does a negative number.
func (f Rate) Limit() (qps float64, burst int) {
	isDefault := f.qps == 0 && f.burst == helmBurst
	if isDefault || f.qps < 0 || f.burst < 0 {
		return 0, 0
	}
	return cmp.Or(f.qps, helmQPS), cmp.Or(f.burst, helmBurst)
}
