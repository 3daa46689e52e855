package parquetread

func restoreArrowTypes([]*node, []keyValue) {}
