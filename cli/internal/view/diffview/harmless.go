package diffview

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/decklog/decklog/daemon/diff"
)

// harmless lists the values that may be shown. Each has a pattern for the end of its path, in which
// the names are joined by spaces, and one for the whole of its JSON.
var harmless = sync.OnceValue(func() []fieldRule {
	return []fieldRule{
		rule(`.+`, `true|false|`+regexp.QuoteMeta(strconv.Quote(diff.Unknown))),
		rule(`replicas|(min|max)(Replicas|Available|Unavailable|Surge)|parallelism|completions|partition|averageUtilization|\w+(Seconds|Threshold)|(backoff|\w+History)Limit`, `\d+|"\d+%"`),
		rule(`port|(container|target|node|host)Port|port number`, `\d{1,5}`),
		rule(`runAs(User|Group)|fsGroup|defaultMode`, `\d+`),
		rule(`(limits|requests|capacity) (cpu|memory|storage|ephemeral-storage)`, `"?[\d.]+[mkKMGT]?i?"?`),
		rule(`(containers|initContainers) image`, `"[\w./:@\[\]-]+"`),
		rule(`imagePullPolicy|restartPolicy|protocol|accessModes|pathType|(spec|strategy|updateStrategy) type`,
			`"(Always|IfNotPresent|Never|OnFailure|TCP|UDP|SCTP|Read(Write|Only)(Once|OncePod|Many)|Exact|Prefix|ImplementationSpecific|ClusterIP|NodePort|LoadBalancer|ExternalName|RollingUpdate|Recreate|OnDelete)"`),
		rule(`(containers|initContainers|env|ports|volumes|volumeMounts|metadata|configMap|(configMap|secret)(Key)?Ref|imagePullSecrets) name|(claim|secret|serviceAccount|storageClass|ingressClass)Name`, `"[\w.-]+"`),
		rule(`labels (helm\.sh/chart|app\.kubernetes\.io/(name|instance|version|component))`, `"[\w.-]+"`),
	}
})

type fieldRule struct{ path, value *regexp.Regexp }

func rule(path, value string) fieldRule {
	return fieldRule{regexp.MustCompile(`(^| )(` + path + `)$`), regexp.MustCompile(`^(` + value + `)$`)}
}

// freeForm lists the fields whose keys users choose, so that a key says nothing about its value.
var freeForm = []string{"data", "stringData", "binaryData", "annotations"}

// isHarmless reports whether a string, number or boolean, given as JSON, cannot be a secret where it stands.
func isHarmless(path []string, value string) bool {
	if slices.ContainsFunc(path, func(name string) bool { return slices.Contains(freeForm, name) }) {
		return false
	}
	joined := strings.Join(path, " ")
	for _, rule := range harmless() {
		if rule.value.MatchString(value) && rule.path.MatchString(joined) {
			return true
		}
	}
	return false
}
