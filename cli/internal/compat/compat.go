// Package compat lets decklog stand in for Helm and Zarf in existing scripts: it reads
// their environment variables and Zarf's config file, and explains their flags that decklog lacks.
package compat

import (
	"fmt"

	"github.com/decklog/decklog/daemon/operation"
)

func usagef(format string, args ...any) error { return operation.Refuse(fmt.Errorf(format, args...)) }
