# In this folder: node make-delivery.js && restage run accounts.yaml --bizdate 20260301
params: {DAY: $bizdate}
