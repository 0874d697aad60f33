"""DICOM elements and files through pydicom, for every DICOM format and for CT."""
