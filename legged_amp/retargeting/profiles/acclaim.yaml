# CMU's ASF skeletons, in which a name stands for its bone's far end.
format_version: 1
roles:
  left_hip: lhipjoint
  left_knee: lfemur
  left_ankle: ltibia
  left_toe: lfoot
  left_shoulder: lclavicle
  left_elbow: lhumerus
  left_hand: lwrist
  right_hip: rhipjoint
  right_knee: rfemur
  right_ankle: rtibia
  right_toe: rfoot
  right_shoulder: rclavicle
  right_elbow: rhumerus
  right_hand: rwrist
