# The joint centres that are worked out from the Plug-in Gait markers.
format_version: 1
roles:
  left_hip: LHJC
  left_knee: LKJC
  left_ankle: LAJC
  left_toe: LTOE
  left_shoulder: LSJC
  left_elbow: LEJC
  left_hand: LWJC
  right_hip: RHJC
  right_knee: RKJC
  right_ankle: RAJC
  right_toe: RTOE
  right_shoulder: RSJC
  right_elbow: REJC
  right_hand: RWJC
