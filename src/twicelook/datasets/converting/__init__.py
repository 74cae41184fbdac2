"""Writing any format as COCO or YOLO."""
