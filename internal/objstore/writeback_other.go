//go:build !linux

package objstore

import "os"

func startWriteBack(*os.File, int64, int64) {}
