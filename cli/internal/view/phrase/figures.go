package phrase

import (
	"fmt"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
)

// Length gives a length of time in at most six characters, the more roughly the longer it is. A negative one reads as zero.
func Length(d time.Duration) string {
	d = max(d, 0)
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < 10*time.Second:
		return d.Round(100 * time.Millisecond).String()
	}
	return duration.HumanDuration(d.Round(time.Second))
}

// Percent gives a part's share of a whole that is not zero. It rounds no share to 0% or to 100%.
func Percent(part, whole int) string {
	percent := math.Round(100 * float64(part) / float64(whole))
	switch {
	case percent == 0 && part > 0:
		return "<1%"
	case percent == 100 && part < whole:
		return ">99%"
	}
	return fmt.Sprintf("%.0f%%", percent)
}
