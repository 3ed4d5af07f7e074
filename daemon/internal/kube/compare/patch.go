package compare

import "slices"

// Patch returns a copy of an object in which the field of each difference has the value After or, for nil, is absent.
// It copies only what leads to those fields and, if the differences are in the order of [Objects], each part once.
func Patch(obj Fields, all []Difference) Fields { return orEmpty[Fields](patch(obj, all, 0)) }

// patch applies the differences that lead through a value, which stands at some depth of their paths.
func patch(parent any, all []Difference, depth int) any {
	for len(all) > 0 {
		path := all[0].Path
		if len(path) == depth {
			parent, all = all[0].After, all[1:]
			continue
		}
		var alike []Difference
		alike, all = cutRun(all, func(other Path) bool { return len(other) > depth && other[depth].InList == path[depth].InList })
		if path[depth].InList {
			parent = patchList(orEmpty[[]any](parent), alike, depth)
		} else {
			parent = patchMap(orEmpty[Fields](parent), alike, depth)
		}
	}
	return parent
}

func patchMap(original Fields, all []Difference, depth int) Fields {
	fields := omit(original)
	for len(all) > 0 {
		step := all[0].Path[depth]
		var within []Difference
		within, all = cutRun(all, func(other Path) bool { return other[depth] == step })
		if fields[step.Name] = patch(fields[step.Name], within, depth+1); fields[step.Name] == nil {
			delete(fields, step.Name)
		}
	}
	return fields
}

// removed stands for an item that is to go, so that the others keep their places until then.
type removed struct{}

// patchList adds an item that is given whole, and passes over a part of one that the list lacks.
func patchList(original []any, all []Difference, depth int) []any {
	var index Index
	items := slices.Clone(original)
	for len(all) > 0 {
		step := all[0].Path[depth]
		var within []Difference
		within, all = cutRun(all, func(other Path) bool { return other[depth] == step })
		if i := index.placeOf(original, step); i >= 0 {
			if items[i] = patch(items[i], within, depth+1); items[i] == nil {
				items[i] = removed{}
			}
		} else if whole := within[0]; len(whole.Path) == depth+1 && whole.After != nil {
			items = append(items, patch(nil, within, depth+1))
		}
	}
	return slices.DeleteFunc(items, func(item any) bool { return item == removed{} })
}

// cutRun cuts some differences before the first whose path does not belong.
func cutRun(all []Difference, belongs func(Path) bool) (run, rest []Difference) {
	if end := slices.IndexFunc(all, func(d Difference) bool { return !belongs(d.Path) }); end >= 0 {
		return all[:end], all[end:]
	}
	return all, nil
}
